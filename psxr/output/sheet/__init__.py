"""Sprite sheets: a model's poses from several directions, at one scale and on one spot."""

from psxr.output.sheet.settings import Sheet
from psxr.output.sheet.writing import save_sheet

__all__ = ["Sheet", "save_sheet"]
