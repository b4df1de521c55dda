"""ALSA's devices, through sounddevice, each at its own rate."""

import sys
from collections.abc import Iterator
from typing import Any

from pwwd.platform.sound.alertness import Alertness
from pwwd.platform.sound.devices import BLOCK_SECONDS, QUIET_BLOCK_SECONDS, Device, Unavailable

# A plug-in such as `default` claims at least this many channels, whatever lies behind it.
_PLUG_IN_CHANNELS = 32


class NoPortAudio(Unavailable):
    pass


def devices(channel: int | None = None) -> list[Device]:
    """As they are now. A plug-in is given two channels, or enough to reach `channel`."""
    sounddevice = _fresh_library()
    return [
        Device(
            info["name"],
            "",
            count if count < _PLUG_IN_CHANNELS else min(count, max(2, (channel or 0) + 1)),
            round(info["default_samplerate"]),
            on_server=False,
            default=index == sounddevice.default.device[0],
            bluetooth="bluealsa" in info["name"],
        )
        for index, info in enumerate(sounddevice.query_devices())
        if (count := info["max_input_channels"])
    ]


def record(device: Device, alertness: Alertness) -> Iterator[bytes]:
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

    def blocks() -> Iterator[bytes]:
        audio = b""
        while True:
            audio += bytes(stream.read(frames)[0])
            if (
                alertness.alert
                or len(audio) > QUIET_BLOCK_SECONDS * device.rate * 2 * device.channels
            ):
                yield audio
                audio = b""

    return blocks()


def play(samples: bytes, rate: int) -> None:
    with _fresh_library().RawOutputStream(rate, channels=1, dtype="int16") as stream:
        stream.write(samples)


def _fresh_library() -> Any:
    loaded = "sounddevice" in sys.modules
    try:
        import sounddevice
    except OSError:
        raise NoPortAudio("PortAudio is missing: run `sudo apt install libportaudio2`") from None
    if loaded:  # PortAudio lists devices only as it starts.
        sounddevice._terminate()
        sounddevice._initialize()
    return sounddevice
