"""How much flash and RAM a project takes, besides ESP-IDF's own."""

from collections.abc import Collection
from dataclasses import dataclass

from pww.engine import ffi
from pww.engine.stream import Search
from pww.export import self_test
from pww.model.weights import Model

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


def memory_use(model: Model, searches: Collection[Search]) -> Memory:
    """Structures are sized with this machine's pointers, which adds some tens of bytes."""
    steps = sum(len(search.steps()) for search in searches)
    flash = {
        "model": model.weight_bytes + ffi.sizeof("pww_model") + ffi.sizeof("pww_scoring"),
        "self-test": self_test.samples().nbytes,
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
