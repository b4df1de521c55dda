"""The sound that acknowledges a phrase."""

import math
from array import array

CHIME_RATE = 48_000
# Pure notes, well above the band in which a request's speech is looked for.
NOTES_HZ = (1568, 2093)
_NOTE_SAMPLES = CHIME_RATE // 10
_AMPLITUDE = 6000


def chime() -> bytes:
    """16-bit mono. Each note swells and fades, since a click would spread over every band."""
    step = math.pi / _NOTE_SAMPLES
    samples = (
        _AMPLITUDE * math.sin(step * index) ** 2 * math.sin(math.tau * note * index / CHIME_RATE)
        for note in NOTES_HZ
        for index in range(_NOTE_SAMPLES)
    )
    return array("h", map(round, samples)).tobytes()
