"""Estimates a frame's time on the ESP32-S3: `python -m tests.firmware.budget [PHRASE]...`

QEMU counts one pass of the exported sources, as Clang compiles them with the scalar options of the
S3. Its 1.5 cycles for an instruction should be cautious: that code has no zero-overhead loops, and
the plain C dot product of esp-dsp counts 3,890 instructions here against a published 2,864 cycles.
The model and the code are taken to miss the cache on every pass, and the processor to stall on it.
Interrupts, the microphone checks, printing and the choice between rival phrases are left out.
"""

import re
import sys
import tempfile
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from pww import Phrase
from pww.engine import lib
from pww.export import make_project, write_project
from pww.export.project import CODE_BYTES
from pww.model.weights import load_model
from tests.firmware.toolchains import HELPERS, LIKE_S3, component_sources, includes, run

FRAMES_PER_PASS = 4
CPU_HZ, CYCLES_PER_INSTRUCTION = 240e6, 1.5
# From the source of esp-dsp 1.8.2's dsps_dp_s8_aes3.
DOT_CALL_INSTRUCTIONS, DOT_INSTRUCTIONS_PER_16 = 16, 2
# Quad I/O: a command, an address, a wait, the line at four bits a clock, and a gap.
FLASH_HZ, LINE_BYTES, LINE_CLOCKS = 80e6, 64, 8 + 6 + 6 + 128 + 12

STAGES = {
    "convert": "Sample conversion",
    "spectrum": "Front end: FFT",
    "frontend": "Front end: mel bands and mean",
    "gate": "Energy gate",
    "network": "Network: depthwise and scaling loops",
    "kernel_esp_dsp": "Network: loop around the dot product",
    "segments": "Segment scores",
    "viterbi": "Viterbi search, with every path alive",
}


@dataclass
class Budget:
    instructions: dict[str, float]  # in a frame, by stage
    flash_bytes: int  # read in a pass

    def compute_ms(self, instructions=None):
        count = sum(self.instructions.values()) if instructions is None else instructions
        return count * CYCLES_PER_INSTRUCTION / CPU_HZ * 1000

    def flash_ms(self, frames=FRAMES_PER_PASS):
        return self.flash_bytes / LINE_BYTES * LINE_CLOCKS / FLASH_HZ * 1000 / frames

    def total_ms(self, frames=FRAMES_PER_PASS):
        return self.compute_ms() + self.flash_ms(frames)


def symbols(path):
    """The address and size of each function."""
    lines = map(str.split, run("xtensa-lx106-elf-nm", "-S", path).decode().splitlines())
    return {f[3]: (int(f[0], 16), int(f[1], 16)) for f in lines if len(f) == 4 and f[2] in "Tt"}


def count_by_function(program, folder):
    """Instructions after start_counting. QEMU lists each block once, and then each run of it."""
    start, size = symbols(program)["dsps_dp_s8"]
    log, not_stand_in = folder / "trace", f"0..{start - 1:#x},{start + size:#x}..0xffffffff"
    run(
        *LIKE_S3.emulator, "-d", "in_asm,exec,nochain", "-dfilter", not_stand_in, "-D", log, program
    )
    lengths, counts, listed = {}, Counter(), 0
    with log.open() as lines:
        for line in lines:
            if line.startswith("0x"):
                listed += 1
            elif ran := re.match(r"Trace \d+: (\S+) \S+ ?(\S*)", line):
                block, function = ran.groups()
                if listed:
                    lengths[block], listed = listed, 0
                counts[function] += lengths[block]
                if function == "start_counting":
                    counts.clear()
    log.unlink()
    return counts


def measure(project, folder):
    sources = [*component_sources(project), project / "main/convert.c"]
    sources += [HELPERS / "run_frames.c", HELPERS / "dot_product.c"]
    objects = LIKE_S3.compile(sources, folder, [*includes(project), f"-DFRAMES={FRAMES_PER_PASS}"])
    stage_of = {name: STAGES.get(path.stem) for path in objects for name in symbols(path)}
    instructions = Counter(dict.fromkeys(STAGES.values(), 0))
    for function, count in count_by_function(LIKE_S3.link(objects, folder / "run"), folder).items():
        instructions[stage_of.get(function) or "Copying, and the rest"] += count / FRAMES_PER_PASS

    model = load_model()
    places = {"fine": lib.PWW_FINE_PLACES, "coarse": lib.PWW_COARSE_PLACES, "depthwise": 0}
    shapes = [
        (len(layer.weights) * places.get(name, 1), layer.weights.shape[1])
        for name, _, layer in model.named_layers()
    ]
    calls, products = sum(rows for rows, width in shapes if width), sum(r * w for r, w in shapes)
    instructions[f"esp-dsp: overhead of {calls:,} calls"] = calls * DOT_CALL_INSTRUCTIONS
    instructions[f"esp-dsp: {products:,} multiply-adds"] = products / 16 * DOT_INSTRUCTIONS_PER_16
    return Budget(dict(instructions), model.weight_bytes + CODE_BYTES)


def main():
    with tempfile.TemporaryDirectory() as name:
        project = make_project(Phrase(text) for text in sys.argv[1:] or ["sakura"])
        write_project(project.files, Path(name))
        budget = measure(Path(name), Path(name, "objects"))
    print("| Stage | Instructions | ms |\n|---|--:|--:|")
    for stage, count in [*budget.instructions.items(), ("All", sum(budget.instructions.values()))]:
        print(f"| {stage} | {count:,.0f} | {budget.compute_ms(count):.2f} |")
    print(f"\n{budget.flash_bytes:,} bytes of flash in each pass\n")
    print("| Frames in a pass | Flash, ms | Whole frame, ms |\n|--:|--:|--:|")
    for frames in (1, 2, 4, 8):
        print(f"| {frames} | {budget.flash_ms(frames):.1f} | {budget.total_ms(frames):.1f} |")
    print("", *project.memory.describe(), sep="\n")


if __name__ == "__main__":
    main()
