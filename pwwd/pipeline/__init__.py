"""The one way for the audio, whatever its source.

    condition -> detector -> what follows the phrase -> events

`pipeline.Pipeline` joins the stages, and `events` has what it gives. Nothing here knows a socket,
a file, or any clock but the audio's own.
"""
