"""The one way for the audio: stages in, typed events out."""
