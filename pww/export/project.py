"""Every file of an ESP-IDF export, and what the ESPHome export shares with it."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from pathlib import Path

from pww.engine import ffi
from pww.engine.stream import Search
from pww.errors import PhraseError
from pww.export.c_source import model_headers, phrases_header, self_test_samples
from pww.model.thresholds import cautions, search_for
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
    """Bytes, by what they hold, on top of what `framework` takes."""

    flash: dict[str, int]
    ram: dict[str, int]
    framework: str = "ESP-IDF"

    @property
    def total_ram(self) -> int:
        return sum(self.ram.values())

    def describe(self) -> list[str]:
        return [
            f"{title}: {sum(parts.values()) / 1000:.1f} KB besides {self.framework}'s own "
            f"({', '.join(f'{name} {size / 1000:.1f}' for name, size in parts.items())})"
            for title, parts in (("Flash", self.flash), ("RAM", self.ram))
        ]


@dataclass(frozen=True)
class Project:
    """`files`, `editable` and `if_absent` are as `write_project` takes them."""

    files: dict[str, bytes]
    memory: Memory
    warnings: list[str]
    editable: tuple[str, ...] = ()
    if_absent: dict[str, bytes] = field(default_factory=dict)


def make_project(
    phrases: Iterable[Phrase],
    *,
    board: str = DEFAULT_BOARD,
    energy_gate: bool = True,
    model: Model | None = None,
) -> Project:
    """An ESP-IDF firmware that hears what `Detector(phrases, verify=False)` hears.

    Args:
        phrases: Of those with equal texts, the last counts.
        board: A key of `BOARDS`.
        energy_gate: As for `Detector`.
        model: In place of the bundled one.

    Raises:
        PhraseError: There is no phrase, one cannot be pronounced, or they need too much RAM.
    """
    model, phrases = model or load_model(), distinct(phrases)
    searches = {phrase.text: search_for(phrase, False, model) for phrase in phrases}

    memory, warnings = memory_use(model, searches.values()), cautions(phrases, False, model)
    need = f"with these phrases the firmware needs {memory.total_ram / 1000:.0f} KB of RAM"
    cure = "export fewer, or give each one pronunciation with --phones"
    if memory.total_ram > MOST_RAM:
        raise PhraseError(f"{need}, and the limit is {MOST_RAM // 1000} KB: {cure}")
    if memory.total_ram > RAM_BUDGET:
        warnings.append(
            f"{need}, which fits but is over its {RAM_BUDGET // 1000} KB budget: {cure}"
        )

    firmware = bundled("firmware")
    files = {
        path.relative_to(firmware).as_posix(): path.read_bytes()
        for path in firmware.rglob("*")
        if path.is_file() and not path.is_relative_to(firmware / "esphome")
    }
    files |= {f"{COMPONENT}/engine/{name}": data for name, data in engine_files().items()}
    files["sdkconfig.defaults"] += b"\n" + _board_line(board) + b"\n"
    headers = model_headers(model) | {"phrases.h": phrases_header(searches, energy_gate)}
    files |= {f"{COMPONENT}/generated/{name}": text.encode() for name, text in headers.items()}
    return Project(dict(sorted(files.items())), memory, warnings)


def distinct(phrases: Iterable[Phrase]) -> list[Phrase]:
    """One for each text. Too few or too many are refused before any is pronounced."""
    by_text = {phrase.text: phrase for phrase in phrases}
    if not by_text:
        raise PhraseError("there is no phrase to export: give at least one")
    if len(by_text) > MOST_PHRASES:
        raise PhraseError(f"{len(by_text)} phrases are far more than a board holds: export fewer")
    return list(by_text.values())


def engine_files() -> dict[str, bytes]:
    """The sources that the desktop's engine was compiled from, by name."""
    return {path.name: path.read_bytes() for path in sorted(ENGINE_SOURCES.glob("*.[ch]"))}


def search_bytes(search: Search) -> int:
    return ffi.sizeof("pww_phrase") + len(search.steps()) * ffi.sizeof("pww_paths")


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
        "phrases": sum(map(search_bytes, searches)),
        "audio buffers and stacks": APPLICATION_RAM,
    }
    return Memory(flash, ram)


def board_in(folder: Path) -> str:
    """The board that an earlier export chose, so that new phrases do not change the microphone."""
    path = folder / "sdkconfig.defaults"
    lines = path.read_bytes().splitlines() if path.is_file() else []
    return next((board for board in BOARDS if _board_line(board) in lines), DEFAULT_BOARD)


def _board_line(board: str) -> bytes:
    return f"CONFIG_{BOARDS[board]}=y".encode()
