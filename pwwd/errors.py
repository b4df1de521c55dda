"""The daemon's own errors. Each message is one line: the cause, then the cure."""

from pww.errors import PwwError


class ConfigError(PwwError):
    """The config file, or the flags that override it, cannot be used."""


class MicrophoneError(PwwError):
    """There is nothing to listen to."""


class ControlError(PwwError):
    """A running pwwd could not be reached, or refused a request."""


class Refused(PwwError):
    """Why a detection's command is not run."""


class ServiceError(PwwError):
    """The systemd unit could not be installed or removed."""


class JournalError(PwwError):
    """The journal cannot be used, or does not hold what was asked for."""
