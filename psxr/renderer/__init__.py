"""`Renderer` and `Frame`: own the buffers, and run the stages for each camera."""

from psxr.renderer.frame import Frame, Stats
from psxr.renderer.renderer import Renderer

__all__ = ["Frame", "Renderer", "Stats"]
