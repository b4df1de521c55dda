"""Where audio comes from: a microphone, a file or pipe, or a Wyoming client."""
