"""False accepts at default settings, over phrases such as people choose.

python benchmarks/defaults.py PHRASES BACKGROUND NOISE

The three are as for `pww bench`, whose background stream this listens to.
"""

import sys
from collections import Counter
from pathlib import Path

from pww.text.phrase import DEFAULT_SENSITIVITY
from pww.tools.bench.streams import Material
from pww.tools.bench.systems import Pww

PHRASES = [
    "sakura", "jarvis", "hey orbit", "okay nabu", "hey mycroft", "bumblebee", "grapefruit",
    "terminator", "porcupine", "americano", "lights on", "volume up", "next track", "abracadabra",
    "hey kitchen", "open sesame", "good morning house", "wake up robot", "hey R2-D2", "zorblax",
    "take a screenshot", "athena", "hello raspberry", "start the timer",
]  # fmt: skip

if __name__ == "__main__":
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    background = Material(*map(Path, sys.argv[1:]), most_clips=1).background_stream()
    hours = background.seconds / 3600
    for system in (Pww(verify=False), Pww(verify=True)):
        events = system.listen(PHRASES, background.clips, DEFAULT_SENSITIVITY)
        print(f"{system.name}: {len(events) / len(PHRASES) / hours:.3f} a phrase an hour")
        print(f"  {Counter(event.phrase for event in events).most_common()}", flush=True)
