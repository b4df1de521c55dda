"""Echo cancellation, live, with simulated speakers and room.

python -m benchmarks.echo SPEECH MUSIC TAKES

SPEECH and MUSIC are recordings of a minute or more, and TAKES a folder of recordings of one
phrase, named after it. It needs PulseAudio and the `test` extra.
"""

import sys
import time
from pathlib import Path

import numpy as np

from pww.audio import SAMPLE_RATE, read_audio
from pww.audio.acoustics import reverberate, simulated_room, with_peak, without_hush
from pww.tools.bench.streams import Samples
from tests.daemon.running import Running, write_config
from tests.sound_server import SoundServer

PLAYED_TAKES, SAID_TAKES = 50, 20
ECHO_LEVEL, DELAY, DECAY_SECONDS = 2000, SAMPLE_RATE * 8 // 100, 0.4


def measure(server: SoundServer, speech: Samples, music: Samples, folder: Path) -> None:
    takes = [without_hush(read_audio(path)) for path in sorted(folder.iterdir())]
    server.add_speakers()
    write_config(server.env, f"phrases: [{folder.name.replace('-', ' ')}]")
    (server.home / "off.yaml").write_text(
        f"echo_cancellation: false\nphrases: [{folder.name.replace('-', ' ')}]"
    )
    print("| Detections | Takes | Without | With |\n|---|---|---|---|")
    played = with_peak(_in_a_row(takes, PLAYED_TAKES), 20_000)
    print(f"| The speakers say it | {PLAYED_TAKES} | {_count(server, played, 0)} |", flush=True)
    said = np.pad(_in_a_row(takes, SAID_TAKES), (SAMPLE_RATE, 0))
    for name, sound in (("speech", speech), ("music", music)):
        played = with_peak(np.resize(sound, len(said)).astype(np.float32), 20_000)
        for louder in (10, 20):
            counts = _count(server, played, said * ECHO_LEVEL * 10 ** (-louder / 20))
            print(f"| A person, {name} {louder} dB louder | {SAID_TAKES} | {counts} |", flush=True)


def _in_a_row(takes: list[Samples], count: int) -> np.ndarray:
    """Each with an RMS of 1, and a second after it."""
    chosen = (takes * count)[:count]
    return np.concatenate([np.pad(take / take.std(), (0, SAMPLE_RATE)) for take in chosen])


def _count(server: SoundServer, played: Samples, said: np.ndarray | int) -> str:
    """By two listeners that have just started, so that the filter has learnt nothing."""
    random = np.random.default_rng(0)
    distorted = np.tanh(np.pad(played, (DELAY, 0))[: len(played)] / np.float32(32768))
    echo = reverberate(distorted, simulated_room(DECAY_SECONDS, 0, random))
    heard = echo * (ECHO_LEVEL / echo.std()) + said + random.normal(0, 5, len(echo))
    configs = ("--config", server.home / "off.yaml"), ()
    listeners = [Running(server.env, "--json", *config) for config in configs]
    for listener in listeners:
        listener.logs("listening for")
    time.sleep(3)  # For the verifier to load.
    server.play_together(heard.clip(-32768, 32767).astype(np.int16), played)
    for listener in listeners:
        listener.stop()
    return " | ".join(str(len(listener.detections)) for listener in listeners)


if __name__ == "__main__":
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    with SoundServer() as server:
        measure(server, read_audio(sys.argv[1]), read_audio(sys.argv[2]), Path(sys.argv[3]))
