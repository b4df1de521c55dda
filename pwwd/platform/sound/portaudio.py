"""ALSA's devices, through sounddevice, each at its own rate."""

import importlib
import sys
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from pwwd.platform.sound.devices import BLOCK_SECONDS, Device, Unavailable

# A plug-in such as `default` claims at least this many channels, whatever lies behind it.
_PLUG_IN_CHANNELS = 32


class NoPortAudio(Unavailable):
    pass


def devices(channel: int | None = None) -> list[Device]:
    """As they are now. A plug-in is given two channels, or enough to reach `channel`."""
    sounddevice = _fresh_library()
    alsa = next((api for api in sounddevice.query_hostapis() if api["name"] == "ALSA"), None)
    return [
        Device(
            info["name"],
            "",
            count if count < _PLUG_IN_CHANNELS else min(count, max(2, (channel or 0) + 1)),
            round(info["default_samplerate"]),
            on_server=False,
            default=index == alsa["default_input_device"],
            bluetooth="bluealsa" in info["name"],
        )
        for index, info in enumerate(sounddevice.query_devices())
        # Newer releases list the sound server's sources too, with no word of which are monitors.
        if alsa and index in alsa["devices"] and (count := info["max_input_channels"])
    ]


def record(device: Device) -> Iterator[bytes]:
    """Open `device` now."""
    import sounddevice

    frames = round(device.rate * 2 * BLOCK_SECONDS)  # Half the blocks, as each costs twice as much.
    names = [info["max_input_channels"] and info["name"] for info in sounddevice.query_devices()]
    try:
        stream = sounddevice.RawInputStream(
            device=names.index(device.name),
            samplerate=device.rate,
            channels=device.channels,
            dtype="int16",
            blocksize=frames,
            latency=2 * BLOCK_SECONDS,
        )
        stream.start()
    except sounddevice.PortAudioError as error:
        raise Unavailable(
            f"cannot open {device.name} ({error.args[0]}): close what is using it, "
            "or choose another from `pwwd devices`"
        ) from None

    return iter(lambda: bytes(stream.read(frames)[0]), b"")


def play(samples: bytes, rate: int) -> None:
    with _fresh_library().RawOutputStream(rate, channels=1, dtype="int16") as stream:
        stream.write(samples)


def _fresh_library() -> Any:
    """PortAudio lists devices only as it starts."""
    try:
        if sounddevice := sys.modules.get("sounddevice"):
            with suppress(sounddevice.PortAudioError):  # Its last start may have failed.
                sounddevice._terminate()
            sounddevice._initialize()
        return importlib.import_module("sounddevice")
    except OSError:
        raise NoPortAudio("PortAudio is missing: run `sudo apt install libportaudio2`") from None
    except Exception as error:  # PortAudioError, whose class a failed import takes with it.
        # Newer releases do not start at all without a sound server.
        raise NoPortAudio(
            f"no microphone ({error}): start the sound server, "
            "or pipe `arecord -f S16_LE -r 16000` into `pwwd --input -`"
        ) from None
