"""Every file of an exported project, in memory."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from pathlib import Path

from pww.engine import ffi
from pww.engine.stream import Search
from pww.errors import PhraseError
from pww.export.c_source import model_headers, phrases_header, self_test_samples
from pww.model.thresholds import caution, search_for
from pww.model.weights import Model, load_model
from pww.resources import ENGINE_SOURCES, bundled
from pww.text.phrase import MOST_PHRASES, Phrase

COMPONENT = "components/pww"
# The choice in main/Kconfig.projbuild that each name stands for.
BOARDS = {"inmp441": "PWW_BOARD_INMP441", "xiao-sense": "PWW_BOARD_XIAO_SENSE"}
DEFAULT_BOARD = "inmp441"
RAM_BUDGET = 100_000
# The chip has about 340 KB for static data, and ESP-IDF needs its share.
MOST_RAM = 240_000
# Rounded up from the compiled firmware, which a test holds them to.
CODE_BYTES = 20_000
APPLICATION_RAM = 31_000  # two stacks, the queue of frames, and DMA buffers


@dataclass(frozen=True)
class Memory:
    """Bytes, by what they hold."""

    flash: dict[str, int]
    ram: dict[str, int]

    @property
    def total_ram(self) -> int:
        return sum(self.ram.values())

    def describe(self) -> list[str]:
        return [_line("Flash", self.flash), _line("RAM", self.ram)]


@dataclass(frozen=True)
class Project:
    files: dict[str, bytes]  # by relative path
    memory: Memory
    warnings: list[str]


def make_project(
    phrases: Iterable[Phrase],
    *,
    board: str = DEFAULT_BOARD,
    energy_gate: bool = True,
    model: Model | None = None,
) -> Project:
    """A firmware that hears what `Detector(phrases, verify=False)` hears."""
    model = model or load_model()
    by_text = {phrase.text: phrase for phrase in phrases}
    if not by_text:
        raise PhraseError("there is no phrase to export: give at least one")
    if len(by_text) > MOST_PHRASES:
        raise PhraseError(f"{len(by_text)} phrases are far more than a board holds: export fewer")
    searches = {text: search_for(phrase, False, model) for text, phrase in by_text.items()}

    memory = memory_use(model, searches.values())
    warnings = [line for phrase in by_text.values() if (line := caution(phrase, False, model))]
    need = f"with these phrases the firmware needs {memory.total_ram / 1000:.0f} KB of RAM"
    cure = "export fewer, or give each one pronunciation with --phones"
    if memory.total_ram > MOST_RAM:
        raise PhraseError(f"{need}, and the limit is {MOST_RAM // 1000} KB: {cure}")
    if memory.total_ram > RAM_BUDGET:
        warnings.append(
            f"{need}, which fits but is over its {RAM_BUDGET // 1000} KB budget: {cure}"
        )

    files = _sources()
    files["sdkconfig.defaults"] += b"\n" + _board_line(board) + b"\n"
    headers = model_headers(model) | {"phrases.h": phrases_header(searches, energy_gate)}
    for name, text in headers.items():
        files[f"{COMPONENT}/generated/{name}"] = text.encode()
    return Project(dict(sorted(files.items())), memory, warnings)


def memory_use(model: Model, searches: Collection[Search]) -> Memory:
    """Structures are sized with this machine's pointers, which adds some tens of bytes."""
    steps = sum(len(search.steps()) for search in searches)
    flash = {
        "model": model.weight_bytes + ffi.sizeof("pww_model") + ffi.sizeof("pww_scoring"),
        "self-test": self_test_samples().nbytes,
        "code and phrases": CODE_BYTES + steps * ffi.sizeof("pww_step"),
    }
    ram = {
        "engine": ffi.sizeof("pww_engine"),
        "phrases": len(searches) * ffi.sizeof("pww_phrase") + steps * ffi.sizeof("pww_paths"),
        "audio buffers and stacks": APPLICATION_RAM,
    }
    return Memory(flash, ram)


def _line(title: str, parts: dict[str, int]) -> str:
    shares = ", ".join(f"{name} {size / 1000:.1f}" for name, size in parts.items())
    return f"{title}: {sum(parts.values()) / 1000:.1f} KB besides ESP-IDF's own ({shares})"


def board_in(folder: Path) -> str:
    """The board that an earlier export chose, so that new phrases do not change the microphone."""
    path = folder / "sdkconfig.defaults"
    lines = path.read_bytes().splitlines() if path.is_file() else []
    return next((board for board in BOARDS if _board_line(board) in lines), DEFAULT_BOARD)


def _board_line(board: str) -> bytes:
    return f"CONFIG_{BOARDS[board]}=y".encode()


def _sources() -> dict[str, bytes]:
    firmware = bundled("firmware")
    paths = {path.relative_to(firmware).as_posix(): path for path in firmware.rglob("*")}
    paths |= {f"{COMPONENT}/engine/{path.name}": path for path in ENGINE_SOURCES.glob("*.[ch]")}
    return {name: path.read_bytes() for name, path in paths.items() if path.is_file()}
