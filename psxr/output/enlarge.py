"""From a frame to the picture that every format stores.

Enlargement is by whole pixels, and also gives non-square pixels their shape.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from psxr.renderer import Frame
from psxr.renderer.pixels import to_rgb, with_alpha

MAX_SCALE = 16


class Picture(NamedTuple):
    """An enlarged frame, or part of one. Each row is kept once, and shown `repeats` times."""

    pixels: NDArray[np.uint16]
    coverage: NDArray[np.uint8] | None
    repeats: int

    @property
    def size(self) -> tuple[int, int]:
        return self.pixels.shape[1], len(self.pixels) * self.repeats

    def rows(self) -> NDArray[np.uint8]:
        """RGB or RGBA bytes, with each row once."""
        rgb = to_rgb(self.pixels)
        return rgb if self.coverage is None else with_alpha(rgb, self.coverage)

    def array(self) -> NDArray[np.uint8]:
        """RGB or RGBA bytes, at full size."""
        return self.rows().repeat(self.repeats, axis=0)


def enlarge(frame: Frame, scale: int | None) -> Picture:
    """Make each pixel `scale` high and as wide as it is shown. None leaves the frame as it is."""
    if scale is None:
        return Picture(frame.pixels, frame.coverage, 1)
    width, shown = frame.size[0], enlarged_size(frame, scale)[0]
    columns = (2 * np.arange(shown) + 1) * width // (2 * shown)
    coverage = None if frame.coverage is None else frame.coverage.take(columns, axis=1)
    return Picture(frame.pixels.take(columns, axis=1), coverage, scale)


def enlarged_size(frame: Frame, scale: int | None) -> tuple[int, int]:
    """The size of the picture that `enlarge` makes."""
    if scale is None:
        return frame.size
    width, height = frame.size
    return max(round(width * scale * frame.pixel_aspect), 1), height * scale
