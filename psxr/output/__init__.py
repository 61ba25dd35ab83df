"""Render a range of frames on threads, and write them to files."""

from psxr.output.notebook import Animation, animate
from psxr.output.saving import Saved, save

__all__ = ["Animation", "Saved", "animate", "save"]
