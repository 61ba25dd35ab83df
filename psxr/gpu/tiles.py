"""The pixels of a small polygon, looked up in a tile of 8x8.

A tile has an upper and a lower part. Each is a span's mask: four rows of 16 bits.
"""

import numpy as np
from numba import uint32
from numpy.typing import NDArray

from psxr.gpu import corners
from psxr.gpu.state import Primitive
from psxr.jit import inline
from psxr.jit.pointers import Pointer, advance, load, pinned, pointer, store
from psxr.jit.shuffles import exchanged, reinterpret
from psxr.jit.simd import I16, I32X4, U8X4, Vector, convert, smallest, splat, where

UPPER, LOWER = range(2)
PART_ROWS = 4

_LAST = 7  # The farthest that a corner may lie from the tile's top left.
_OUTSIDE = ~(_LAST << 16 | _LAST)  # The bits of a packed step that leaves the tile.
_SIGNS = -0x7FFF8000  # Of both its halves.
_EACH_BYTE = 0x01010101
_EDGES = 64 * 64


def _pixels_left_of_edges() -> NDArray[np.int64]:
    """For each part and each pair of corners, the pixels to the left of the edge between them."""
    part, y0, x0, y1, x1, row = np.ogrid[:2, :8, :8, :8, :8, :PART_ROWS]
    y = part * PART_ROWS + row
    ceiling = x0 - (y0 - y) * (x1 - x0) // np.where(y0 == y1, 1, y1 - y0)
    rows = np.where((y0 <= y) != (y1 <= y), (1 << ceiling.clip(0, _LAST)) - 1, 0)
    return np.ravel((rows << 16 * row).sum(axis=-1))


_LEFT_OF = _pixels_left_of_edges()


@inline
def fit(out: Primitive, points: Vector, area: Pointer) -> None:
    """Put a polygon's corners in a tile, if they lie close together and inside the area.

    That is given as its top left corner, and the step from there to its bottom right.
    """
    offsets = reinterpret(I16, points) - reinterpret(I16, splat(I32X4, area[0]))
    least = smallest(offsets, exchanged(offsets, 2))
    steps = reinterpret(I32X4, offsets - smallest(least, exchanged(least, 4)))
    clipped = reinterpret(I32X4, offsets | reinterpret(I16, splat(I32X4, area[1])) - offsets)
    misfits = steps & _OUTSIDE | clipped & _SIGNS != 0
    fitted = where(misfits, splat(I32X4, -1), steps | steps >> 13)
    store(pointer(out.tile_corners), 0, convert(U8X4, fitted))


@inline
def rule_out(out: Primitive) -> None:
    store(pointer(out.tile_corners), 0, splat(U8X4, -1))


@inline
def fits(primitive: Primitive) -> bool:
    return not load(uint32, pointer(primitive.tile_corners), 0) & 0x80 * _EACH_BYTE


@inline
def reaches_lower_part(primitive: Primitive) -> bool:
    """Adding this to a corner that is low enough carries out of its six bits."""
    carry = (_LAST - PART_ROWS << 3) * _EACH_BYTE
    return bool(load(uint32, pointer(primitive.tile_corners), 0) + carry & 0x40 * _EACH_BYTE)


@inline
def origin(primitive: Primitive) -> tuple[int, int]:
    first = pointer(primitive.tile_corners)[0]
    x, y = corners.unpack(pointer(primitive.corners)[0])
    return x - (first & _LAST), y - (first >> 3)


@inline
def halves(primitive: Primitive, part: int) -> tuple[int, int]:
    """The pixels of a polygon's two triangles, which are those left of just one edge of each."""
    points = pointer(primitive.tile_corners)
    left_of = advance(pinned(pointer(_LEFT_OF)), part * _EDGES)
    a, b, c, d = points[0], points[1], points[2], points[3]
    from_b, from_c = advance(left_of, b << 6), advance(left_of, c << 6)
    return from_b[c] ^ from_b[a] ^ from_c[a], from_b[c] ^ from_b[d] ^ from_c[d]
