"""Fonts as one-bit glyphs: the built-in one, and any that Pillow reads."""

from psxr.assets.font.builtin import builtin_font
from psxr.assets.font.glyphs import Font, Glyph
from psxr.assets.font.user import user_font

__all__ = ["Font", "Glyph", "builtin_font", "user_font"]
