"""Finds the phones that fit a few recordings of a phrase."""

from pww.enrol.fit import Enrolment, enrol
from pww.enrol.takes import BadTakeError, Take, next_utterance

__all__ = ["BadTakeError", "Enrolment", "Take", "enrol", "next_utterance"]
