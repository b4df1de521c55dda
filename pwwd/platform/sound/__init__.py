"""Sound devices: listing, recording and playing.

Sound libraries hang when their server freezes, so only a child process (`child`) calls them, and
its parent (`process`) replaces it when it falls silent. To stay small the child imports neither
NumPy nor `pww`, and so neither may any module that it uses.
"""
