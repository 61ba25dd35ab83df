"""Render a range of frames on threads, and write them to files."""

from psxr.output.saving import Saved, save

__all__ = ["Saved", "save"]
