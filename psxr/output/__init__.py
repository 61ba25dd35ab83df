"""Render a range of frames on threads, and write them to files."""

from psxr.output.notebook import Animation, animate
from psxr.output.saving import Saved, save
from psxr.output.sheet import Sheet, save_sheet

__all__ = ["Animation", "Saved", "Sheet", "animate", "save", "save_sheet"]
