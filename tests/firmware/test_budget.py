"""Counts of instructions and bytes, which are the same on any machine."""

from pww.export.project import RAM_BUDGET, memory_use
from pww.model.thresholds import search_for
from pww.model.weights import load_model
from tests.firmware import budget
from tests.firmware.conftest import PHRASES
from tests.firmware.toolchains import LX106, component_sources, includes, run


def test_a_frame_fits_its_ten_milliseconds(project, tmp_path):
    estimate = budget.measure(project, tmp_path)
    assert min(estimate.instructions.values()) > 0
    assert estimate.total_ms() <= 10
    kconfig = (project / "main/Kconfig.projbuild").read_text()
    assert f"range 2 8\n        default {budget.FRAMES_PER_PASS}\n" in kconfig


def test_the_memory_that_the_export_prints_is_what_xtensa_needs(project, tmp_path):
    objects = LX106.compile(component_sources(project), tmp_path, includes(project))
    totals = run("xtensa-lx106-elf-size", "--totals", *objects).splitlines()[-1]
    constant, initialised, zeroed = map(int, totals.split()[:3])

    model = load_model()
    memory = memory_use(model, [search_for(phrase, False, model) for phrase in PHRASES])
    assert 0 <= memory.ram["engine"] + memory.ram["phrases"] - (initialised + zeroed) < 400
    # What is left over is for the application's code.
    assert 3000 < sum(memory.flash.values()) - (constant + initialised) < 12_000
    assert memory.total_ram <= RAM_BUDGET
