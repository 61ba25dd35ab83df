"""From VRAM's 15-bit pixels to bytes."""

import numpy as np
from numpy.typing import NDArray

from psxr.jit import inline, kernel


@inline
def _to_byte(level: int) -> int:
    level &= 31
    return level << 3 | level >> 2


@kernel
def expand(pixels: NDArray[np.uint16], rows: NDArray[np.uint8], start: int) -> None:
    """Write red, green and blue for each pixel into its row, from byte `start` on."""
    width = pixels.shape[1]
    for y in range(len(pixels)):
        source, row = pixels[y], rows[y, start:]
        for x in range(width):
            pixel = source[x]
            row[3 * x], row[3 * x + 1] = _to_byte(pixel), _to_byte(pixel >> 5)
            row[3 * x + 2] = _to_byte(pixel >> 10)


def to_rgb(pixels: NDArray[np.uint16]) -> NDArray[np.uint8]:
    height, width = pixels.shape
    rows = np.empty((height, 3 * width), np.uint8)
    expand(pixels, rows, 0)
    return rows.reshape(height, width, 3)


def with_alpha(rgb: NDArray[np.uint8], coverage: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """RGBA. What was blended over the black background is brightened again by as much."""
    rgba = np.dstack([rgb, coverage])
    partial = (coverage > 0) & (coverage < 255)
    rgba[partial, :3] = np.minimum(rgb[partial] * np.uint16(255) // coverage[partial, None], 255)
    return rgba
