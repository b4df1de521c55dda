"""Settings: their types, the file that holds them, and the flags that override it."""

from pwwd.config.flags import LISTENING_OPTIONS, PHRASE_OPTIONS, Flags, settings_options
from pwwd.config.settings import (
    ClipSettings,
    JournalSettings,
    ListSettings,
    PhraseSettings,
    RecordingSettings,
    SentenceSettings,
    ServeSettings,
    Settings,
)

__all__ = [
    "LISTENING_OPTIONS",
    "PHRASE_OPTIONS",
    "ClipSettings",
    "Flags",
    "JournalSettings",
    "ListSettings",
    "PhraseSettings",
    "RecordingSettings",
    "SentenceSettings",
    "ServeSettings",
    "Settings",
    "settings_options",
]
