"""What follows a detection: the chime, the recorded request and the command.

The `dispatcher` admits a `job`, the `scheduler` starts it, and a `keeper` process runs its command.
"""
