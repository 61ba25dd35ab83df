"""A point on the screen as one integer. Such corners sort by y, and an offset is one addition."""

from psxr.jit import inline
from psxr.jit.shuffles import greatest, least
from psxr.jit.simd import Number, Vector

_X_BIAS = 0x8000
_BITS, _SIGNS = 0x07FF07FF, 0x04000400  # Of a position word.


@inline
def pack(x: int, y: int) -> int:
    """The step from a corner to the one x to its right and y below."""
    return (y << 16) + x


@inline
def from_word(word: Number, offset: int) -> Number:
    """The corner in a position word, whose halves have 11 signed bits."""
    return ((word ^ _SIGNS) & _BITS) + (offset + _X_BIAS - _SIGNS)


@inline
def unpack(corner: int) -> tuple[int, int]:
    return (corner & 0xFFFF) - _X_BIAS, corner >> 16


@inline
def top_left(points: Vector) -> int:
    """The first corner of the box around those in a vector."""
    return int(least(points) & ~0xFFFF | least(points & 0xFFFF))


@inline
def bottom_right(points: Vector) -> int:
    return int(greatest(points) & ~0xFFFF | greatest(points & 0xFFFF))


@inline
def twice_area(a: int, b: int, c: int) -> int:
    """Positive if the corners run clockwise on the screen."""
    (x0, y0), (x1, y1), (x2, y2) = unpack(a), unpack(b), unpack(c)
    return (x1 - x0) * (y2 - y0) - (x2 - x0) * (y1 - y0)
