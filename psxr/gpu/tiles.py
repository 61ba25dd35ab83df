"""The pixels of a small triangle, looked up as a tile of 8x8 bits with a row in each byte."""

import numpy as np
from numpy.typing import NDArray

from psxr.jit import inline
from psxr.jit.pointers import pointer

LAST = 7  # The farthest that a corner may lie from the tile's top left.
OUTSIDE = ~(LAST << 16 | LAST)  # The bits of a packed step that leaves the tile.


def _pixels_left_of_edges() -> NDArray[np.int64]:
    """For each pair of corners, the pixels to the left of the edge between them."""
    y0, x0, y1, x1, y = np.ogrid[:8, :8, :8, :8, :8]
    ceiling = x0 - (y0 - y) * (x1 - x0) // np.where(y0 == y1, 1, y1 - y0)
    rows = np.where((y0 <= y) != (y1 <= y), (1 << ceiling.clip(0, LAST)) - 1, 0)
    return np.ravel((rows << 8 * y).sum(axis=-1))


_LEFT_OF = _pixels_left_of_edges()


@inline
def _index(step: int) -> int:
    return (step | step >> 13) & 63


@inline
def triangle(a: int, b: int, c: int) -> int:
    """A pixel is inside if it is left of just one edge. The corners are steps from the top left."""
    a, b, c, left_of = _index(a), _index(b), _index(c), pointer(_LEFT_OF)
    tile: int = left_of[a << 6 | b] ^ left_of[b << 6 | c] ^ left_of[c << 6 | a]
    return tile
