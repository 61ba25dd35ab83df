"""A PlayStation 1 style software 3D renderer."""

from psxr.errors import Error

__all__ = ["Error"]
