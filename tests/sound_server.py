"""A private PulseAudio server: what is played into its sink `room` is heard by its source `mic`."""

import os
import shutil
import signal
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import soundfile

# Through these a test could reach the developer's own desktop, service or files.
_FOREIGN = ("XDG_", "PULSE_", "PIPEWIRE_", "DBUS_", "NOTIFY_SOCKET", "WATCHDOG_", "INVOCATION_ID")


def wait_for(condition, what="the condition", seconds=30):
    """Return the first true value of `condition()`."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"timed out waiting for {what}"
        time.sleep(0.03)
    return value


def private_environment(home):
    """For a program whose config, state, sockets and buses are all under `home`."""
    return {name: value for name, value in os.environ.items() if not name.startswith(_FOREIGN)} | {
        "HOME": str(home),
        "PYTHONWARNINGS": "error::DeprecationWarning",
        "XDG_RUNTIME_DIR": str(home),
        "PULSE_SERVER": f"unix:{home}/native",
        "DBUS_SYSTEM_BUS_ADDRESS": f"unix:path={home}/system-bus",
        "DBUS_SESSION_BUS_ADDRESS": f"unix:path={home}/session-bus",
    }


class SoundServer:
    """A context manager. Run programs with `env=server.env`; their files land in `server.home`."""

    def __init__(self, rate=48000, channels=2):
        if not all(map(shutil.which, ("pulseaudio", "pactl", "paplay"))):
            pytest.skip("needs pulseaudio, pulseaudio-utils and libasound2-plugins")
        self.home = Path(tempfile.mkdtemp(prefix="pww"))  # Short enough for a socket's address.
        self._sink = f"sink_name=room rate={rate} channels={channels} norewinds=1"
        (self.home / "client.conf").write_text("autospawn = no\n")
        (self.home / "alsa.conf").write_text("pcm.default { type pulse }\n")
        self.env = private_environment(self.home) | {
            "PULSE_CLIENTCONFIG": str(self.home / "client.conf"),
            "ALSA_CONFIG_PATH": str(self.home / "alsa.conf"),
        }
        self._process = None

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.kill()
        shutil.rmtree(self.home, ignore_errors=True)

    def start(self):
        modules = (
            f"module-null-sink {self._sink}",
            "module-remap-source master=room.monitor source_name=mic",
            f"module-native-protocol-unix socket={self.home}/native auth-anonymous=1",
        )
        self._process = subprocess.Popen(
            ["pulseaudio", "-n", "--daemonize=no", "--exit-idle-time=-1", "--use-pid-file=no"]
            + [f"--load={module}" for module in modules],
            env=self.env,
            stderr=subprocess.DEVNULL,
        )
        wait_for(lambda: "mic" in self.pactl("list", "short", "sources", check=False), "PulseAudio")

    def kill(self):
        self._process.kill()
        self._process.wait()

    def freeze(self):
        self._process.send_signal(signal.SIGSTOP)

    def thaw(self):
        self._process.send_signal(signal.SIGCONT)

    def pactl(self, *args, check=True):
        return subprocess.run(
            ["pactl", *args], env=self.env, check=check, capture_output=True, text=True, timeout=30
        ).stdout

    def plug(self, name="mic", *options):
        self.pactl(
            "load-module",
            "module-remap-source",
            "master=room.monitor",
            f"source_name={name}",
            *options,
        )

    def unplug(self, name="mic"):
        for line in self.pactl("list", "short", "modules").splitlines():
            if f"source_name={name}" in line.split():
                self.pactl("unload-module", line.split()[0])

    def add_speakers(self, name="speakers"):
        """A default output that the microphone does not hear, unless `play_together` says so."""
        self.pactl("load-module", "module-null-sink", self._sink.replace("room", name))
        self.pactl("set-default-sink", name)

    def play_together(self, heard, played=None, output="speakers"):
        """16 kHz samples in the room, while others go to an output. Returns when both are over."""
        sounds = {"room": heard} | ({} if played is None else {output: played})
        for sink, sound in sounds.items():
            soundfile.write(self.home / f"{sink}.wav", sound, 16_000)
        with ThreadPoolExecutor() as threads:
            list(threads.map(lambda sink: self.play(self.home / f"{sink}.wav", sink), sounds))

    def recorders(self):
        """How many streams have a source open."""
        return self.pactl("list", "short", "source-outputs").count("protocol-native")

    def play(self, path, sink="room"):
        """Say a sound file in the room, and return when it is over."""
        command = ["paplay", f"--device={sink}", "--latency-msec=200", str(path)]
        subprocess.run(command, env=self.env, check=True, timeout=120)
