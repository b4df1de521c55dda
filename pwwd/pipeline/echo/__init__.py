"""Taking the speakers' sound out of the microphone's.

`canceller` lines the reference up with its echo (`alignment`), and subtracts it (`speex`).
`guard` drops a phrase that the speakers said, however much of it is left.
"""
