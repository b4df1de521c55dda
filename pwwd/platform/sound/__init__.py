"""From a sound device to 16 kHz mono blocks.

Sound libraries hang when their server freezes, so only a child process (`child`) calls them, and
`source` replaces it when it falls silent. To stay small the child imports neither numpy nor
`pww`, and so neither may any module that it uses.
"""
