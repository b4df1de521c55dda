"""What can be listened to, and which of those the user means."""

import re
from collections.abc import Sequence
from typing import NamedTuple

BLOCK_SECONDS = 0.02
# A server whose socket has filled keeps the rest until its next cycle after that is emptied. So
# after a wait of FILLING_SECONDS or more, the capture process reads again, this much later.
FILLING_SECONDS, BACKLOG_SECONDS = 0.08, 0.03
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


class Output(NamedTuple):
    """The monitor that gives the echo's reference, or why there is none."""

    monitor: str | None = None
    why_not: str | None = None


def default_microphone(devices: Sequence[Device], last: Device | None = None) -> Device:
    """Never a monitor or a Bluetooth headset, which a server makes its default unasked."""
    if microphones := [d for d in devices if not d.monitor and not d.bluetooth]:
        return max(microphones, key=lambda d: (d.default, bool(last and d.name == last.name)))
    if headsets := [device for device in devices if not device.monitor]:
        raise Unavailable(
            "no microphone but a Bluetooth headset's, which would drop its playback to telephone "
            f"quality: plug one in, or give `--device {headsets[0].name}`"
        )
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
