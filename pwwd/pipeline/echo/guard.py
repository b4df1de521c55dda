"""Telling whether it was the speakers that said a phrase."""

from dataclasses import replace

from pww import Detection, Detector
from pwwd.pipeline.echo.canceller import EchoCanceller

# The detector needs some sound before a phrase, and two hearings end it at different times.
LEAD_SECONDS, SLACK_SECONDS = 1.5, 0.3


def speakers_said(
    detection: Detection, ago: float, detector: Detector, canceller: EchoCanceller
) -> bool:
    """Searches the reference for a phrase that ended `ago` seconds before the last audio out."""
    if not canceller.is_referenced(ago + detection.duration):
        return True
    length = LEAD_SECONDS + detection.duration
    sound, earliest, latest = canceller.source_of(ago, length, SLACK_SECONDS)
    if not sound.any():
        return False
    # The room and the filter change a sound, so the faintest likeness in the reference counts.
    phrase = next(phrase for phrase in detector.phrases if phrase.text == detection.phrase)
    keen = replace(phrase, sensitivity=1, refractory=0)
    for verify in sorted({False, detector.verify}):
        search = Detector(keen, verify=verify, energy_gate=False)
        for found in search.process(sound) + search.flush():
            if earliest - SLACK_SECONDS <= found.time <= latest + SLACK_SECONDS:
                return True
    return False
