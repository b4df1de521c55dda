"""What can be listened to, and which of those the user means."""

import re
from collections.abc import Sequence
from typing import NamedTuple

BLOCK_SECONDS = 0.02
# In a quiet room. A phrase and the detector's delay last longer, so this delays no detection.
QUIET_BLOCK_SECONDS = 0.25
# ALSA's names for "whatever the sound server picks", which may be the speakers' monitor.
SERVER_DEFAULTS = ("default", "pulse", "pipewire")
NO_MICROPHONE = "no microphone: plug one in, and check that the sound server is running"


class Unavailable(Exception):
    """One line for the user. It reaches them as a MicrophoneError of the parent."""


class Device(NamedTuple):
    """A source of the sound server or, without `on_server`, an ALSA device."""

    name: str
    description: str
    channels: int
    rate: int  # At which it is read.
    on_server: bool
    default: bool = False
    monitor: bool = False  # It hears what the speakers play, not the room.
    bluetooth: bool = False
    muted: bool = False

    @property
    def label(self) -> str:
        return (
            self.name
            if self.description in ("", self.name)
            else f"{self.description} ({self.name})"
        )


def default_microphone(devices: Sequence[Device]) -> Device:
    microphones = [device for device in devices if not device.monitor]
    if microphones:
        return max(microphones, key=lambda device: device.default)
    if devices:
        raise Unavailable(
            "no microphone, only the speakers' monitor: plug one in, "
            f"or give `--device {devices[0].name}` to hear what is played"
        )
    raise Unavailable(NO_MICROPHONE)


def named(devices: Sequence[Device], wanted: str) -> Device | None:
    """By number, by name, or by part of a name or description."""
    if wanted.isdecimal() and len(wanted) <= 3:
        return devices[int(wanted)] if int(wanted) < len(devices) else None
    text = wanted.casefold()
    matches = [device for device in devices if device.name.casefold() == text] or [
        device
        for device in devices
        # A headset's monitor bears its name too, and must not stand in for its microphone.
        if text in device.label.casefold() and (not device.monitor or "monitor" in text)
    ]
    if len(matches) > 1:
        names = ", ".join(device.name for device in matches)
        raise Unavailable(f"{wanted!r} fits several devices ({names}): give more of the name")
    return matches[0] if matches else None


def same_as(devices: Sequence[Device], known: Device) -> Device:
    """`known` again, perhaps after it was unplugged, which may change its card number."""
    matches = [device for device in devices if device.name == known.name] or [
        device for device in devices if _without_card(device.name) == _without_card(known.name)
    ]
    if len(matches) != 1:
        raise Unavailable(f"{known.label} is gone: plug it in again")
    return matches[0]


def _without_card(name: str) -> str:
    return re.sub(r"\(hw:\d+,", "(hw:,", name)
