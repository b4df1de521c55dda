"""Writes the engine, its model and some phrases as an ESP-IDF project or an ESPHome component."""

from pww.export.esphome import make_esphome_project
from pww.export.folder import Outcome, write_project
from pww.export.project import BOARDS, Project, board_in, make_project

__all__ = [
    "BOARDS",
    "Outcome",
    "Project",
    "board_in",
    "make_esphome_project",
    "make_project",
    "write_project",
]
