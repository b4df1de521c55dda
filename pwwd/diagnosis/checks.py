"""What `pwwd doctor` looks at. Whatever is not ok comes with its cure."""

import math
import re
import shutil
import subprocess
from collections.abc import Generator, Iterator
from contextlib import closing
from ctypes.util import find_library
from typing import Literal, NamedTuple

import numpy as np

from pww.audio.channels import ChannelPicker
from pww.errors import PwwError
from pwwd.config import Flags, Settings
from pwwd.control.client import running
from pwwd.control.pause import Pause
from pwwd.errors import MicrophoneError, ServiceError
from pwwd.pipeline.condition import Conditioner
from pwwd.pipeline.health import ALL_ZEROS, CLIPPED_SHARE, CLIPPING, clipped
from pwwd.pipeline.raw_audio import Samples
from pwwd.pipeline.sentence import grammars_of
from pwwd.platform.sound.devices import Device
from pwwd.platform.systemd import LISTENER, SERVER, systemctl
from pwwd.sources.microphone import Block, Microphone

LISTEN_SECONDS = 3
FAINT_DB = -60


class Finding(NamedTuple):
    verdict: Literal["ok", "warning", "problem"]
    subject: str
    text: str


def examine(flags: Flags) -> Iterator[Finding]:
    settings = yield from _config(flags)
    yield from _model(settings)
    yield _library()
    if (pause := Pause()).active:
        yield Finding("warning", "device", f"not opened: {pause}")
    else:
        yield from _microphone(settings)
    yield from _service()


def _config(flags: Flags) -> Generator[Finding, None, Settings]:
    try:
        settings = flags.load(need_phrases=False)
    except PwwError as error:
        yield Finding("problem", "config", str(error))
        return Settings(device=flags.device, channel=flags.channel)
    path = flags.config_path
    if not path.exists():
        yield Finding("warning", "config", f"there is no {path}: `pwwd init` writes one")
    elif not settings.phrases:
        yield Finding("problem", "config", f"{path} has no phrases: add one")
    else:
        yield Finding("ok", "config", str(path))
    for phrase in settings.phrases:
        words = phrase.command.split() if isinstance(phrase.command, str) else phrase.command
        if words and _is_missing(words[0], in_shell=isinstance(phrase.command, str)):
            cure = "install it, or give its whole path"
            yield Finding(
                "warning", "command", f"{words[0]!r} for {phrase.phrase!r} is not found: {cure}"
            )
    return settings


def _is_missing(program: str, *, in_shell: bool) -> bool:
    if not in_shell:
        return not shutil.which(program)
    if not re.fullmatch(r"[\w/.-]+", program):
        return False  # Only running it would tell.
    lookup = ["/bin/sh", "-c", 'command -v "$1"', "sh", program]
    return subprocess.run(lookup, capture_output=True, check=False).returncode != 0


def _model(settings: Settings) -> Iterator[Finding]:
    try:
        detector = settings.detector()
        grammars_of(settings)
    except PwwError as error:
        yield Finding("problem", "detector", str(error))
        return
    yield Finding("ok", "detector", f"model {detector.model_id}")
    yield from (Finding("warning", "phrase", warning) for warning in detector.warnings)


def _library() -> Finding:
    if find_library("portaudio"):
        return Finding("ok", "library", "PortAudio is installed")
    cure = "run `sudo apt install libportaudio2`"
    if find_library("pulse"):
        return Finding(
            "warning", "library", f"without PortAudio only a sound server will do: {cure}"
        )
    return Finding("problem", "library", f"PortAudio is missing: {cure}")


def _microphone(settings: Settings) -> Iterator[Finding]:
    microphone = Microphone(settings)
    try:
        with closing(microphone.blocks(0.2)) as blocks:
            heard = [next(blocks)]
            device = heard[0].device
            yield from _device(device)
            while sum(len(block.frames) for block in heard) < LISTEN_SECONDS * device.rate:
                heard.append(next(blocks))
                if heard[-1].device.name != device.name:
                    raise MicrophoneError(f"{device.label} stopped: plug it in again")
            echo = _echo(microphone, heard)
    except MicrophoneError as error:
        yield Finding("problem", "device", str(error))
        return
    frames = np.concatenate([block.frames for block in heard])
    yield from _channels(frames, device.rate, settings.channel)
    yield echo


def _echo(microphone: Microphone, heard: list[Block]) -> Finding:
    conditioner = Conditioner()
    for block in heard:
        conditioner.process(block.frames, block.device.rate, microphone.channel, block.reference)
    canceller = conditioner.canceller
    text = microphone.describe_echo(canceller.removed_db if canceller else None)
    is_fault = microphone.with_reference and text.startswith("not cancelled")
    return Finding("warning" if is_fault else "ok", "echo", text)


def _device(device: Device) -> Iterator[Finding]:
    yield Finding("ok", "device", device.label)
    if device.muted:
        yield Finding(
            "problem", "device", f"it is muted: run `pactl set-source-mute {device.name} 0`"
        )
    if device.bluetooth:
        harm = "a Bluetooth headset plays at telephone quality while its microphone is open"
        yield Finding("warning", "device", f"{harm}: choose another from `pwwd devices`")
    if device.monitor:
        harm = "this is the speakers' monitor, which hears what is played and not the room"
        yield Finding("warning", "device", f"{harm}: choose a microphone from `pwwd devices`")


def _channels(frames: Samples, rate: int, chosen: int | None) -> Iterator[Finding]:
    picker = ChannelPicker(frames.shape[1], rate, chosen)
    picker.pick(frames)
    picker.flush()
    speaking = [number for number, samples in enumerate(frames.T) if _has_speech(samples, rate)]
    for number, samples in enumerate(frames.T):
        peak = _decibels(max(int(samples.max()), -int(samples.min())))
        level = f"peak {peak:.0f} dBFS, average {_decibels(float(samples.std())):.0f} dBFS"
        level += ", speech" if number in speaking else ", no speech"
        subject = f"channel {number} (in use)"
        if number != picker.channel:
            yield Finding("ok", f"channel {number}", level if samples.any() else "silent")
        elif speaking and number not in speaking:
            cure = f"the speech is on channel {speaking[0]}: give `--channel {speaking[0]}`"
            yield Finding("problem", subject, f"{level}; {cure}")
        elif not samples.any():
            yield Finding("problem", subject, ALL_ZEROS)
        elif clipped(samples) > CLIPPED_SHARE * len(samples):
            yield Finding("warning", subject, f"{level}; {CLIPPING}")
        elif peak < FAINT_DB or not speaking:
            cure = "if you were speaking, turn the gain up or choose from `pwwd devices`"
            yield Finding("warning", subject, f"{level}; {cure}")
        else:
            yield Finding("ok", subject, level)


def _has_speech(samples: Samples, rate: int) -> bool:
    picker = ChannelPicker(2, rate)  # It judges nothing unless it has a choice.
    picker.pick(np.c_[samples, samples])
    return picker.speech[0]


def _decibels(amplitude: float) -> float:
    return 20 * math.log10(max(amplitude, 0.1) / 32768)


def _service() -> Iterator[Finding]:
    units = [unit for unit in (LISTENER, SERVER) if unit.path.exists()]
    if not units:
        yield Finding(
            "warning", "service", "not installed: `pwwd install-service` keeps it running"
        )
    for unit in units:
        try:
            systemctl("is-active", unit.name)
        except ServiceError as error:
            cure = f"see `journalctl --user -u {unit.name}`, then run `pwwd install-service` again"
            yield Finding("problem", "service", f"{error}: {cure}")
        else:
            yield Finding("ok", "service", f"{unit.name} is running")
    try:
        for daemon in running():
            report = daemon.ask("status")
            fault = report.get("reason") or report.get("warning") or report.get("journal_fault")
            yield Finding(
                "warning" if fault else "ok", f"pid {daemon.pid}", fault or report["state"]
            )
            if echo := report.get("echo"):  # Its filter has had longer to learn.
                yield Finding("ok", f"pid {daemon.pid}, echo", echo)
    except PwwError as error:
        yield Finding("problem", "service", str(error))
