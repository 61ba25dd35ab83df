"""Three pictures of one bit a pixel, which spare most pixels from shading and the depth test.

`covered` is known to be hidden. With a depth buffer, `touched` has a face that may show there, and
`contested` has several. Only between those does depth have to decide.
"""

from typing import NamedTuple

from numba import uint16

from psxr.gpu import spans
from psxr.gpu.spans import FOUR_ROWS, NEXT_ROW, ONE_ROW, PLACE_SHIFT
from psxr.gpu.state import ROW_SHIFT, Chip
from psxr.gpu.textures import Box
from psxr.jit import inline, int64
from psxr.jit.pointers import Pointer, advance, load, pointer, store
from psxr.jit.simd import I32, splat

ALL = -1

_BYTE_SHIFT = PLACE_SHIFT + 3
_PITCH = NEXT_ROW >> _BYTE_SHIFT


class Rule(NamedTuple):
    """How a face meets the marks. The last three are masks: ALL or 0."""

    by_depth: bool
    skips: int  # It lies behind whatever is covered.
    hides: int  # Without a depth buffer, it covers its pixels.
    contests: int  # With one, it needs the depth under all of its pixels.


@inline
def _read(marks: Pointer, place: int, rows: int) -> int:
    start, bits = advance(marks, place >> _BYTE_SHIFT), 0
    if rows == ONE_ROW:
        return int(load(int64, start, 0))
    for row in range(4):
        bits |= int64(load(uint16, start, row * _PITCH)) << 16 * row
    return bits


@inline
def _write(marks: Pointer, place: int, rows: int, bits: int) -> None:
    start = advance(marks, place >> _BYTE_SHIFT)
    if rows == ONE_ROW:
        store(start, 0, bits)
    else:
        for row in range(4):
            store(start, row * _PITCH, uint16(bits >> 16 * row))


@inline
def _add(marks: Pointer, place: int, rows: int, bits: int) -> int:
    """Set bits, and return those that were set before."""
    before = _read(marks, place, rows)
    _write(marks, place, rows, before | bits)
    return before


@inline
def clear(marks: Pointer, area: Box) -> None:
    for y in range(area.y, area.y + area.height):
        for x in range(area.x & -256, area.x + area.width, 256):
            store(marks, (y << ROW_SHIFT | x) >> 3, splat(I32, 0))


@inline
def claim(chip: Chip, rule: Rule, place: int, rows: int, masks: tuple[int, int]) -> tuple[int, int]:
    """Mark the pixels of a face's two halves in one place. Return those of each that may show."""
    first, second = masks
    if not rule.by_depth:
        hidden = _add(pointer(chip.covered), place, rows, (first | second) & rule.hides)
        return first & ~(hidden | second & rule.hides), second & ~hidden
    hidden = _read(pointer(chip.covered), place, rows) & rule.skips
    first, second = first & ~hidden, second & ~hidden
    if not first | second:
        return 0, 0
    touched = _add(pointer(chip.touched), place, rows, first | second)
    shared = (first | second) & (touched | rule.contests) | first & second
    if shared:
        _add(pointer(chip.contested), place, rows, shared)
    return first, second


@inline
def is_covered(chip: Chip, place: int, mask: int) -> bool:
    return _read(pointer(chip.covered), place, ONE_ROW) & mask == mask


@inline
def contested(chip: Chip, place: int) -> int:
    return _read(pointer(chip.contested), place, place & FOUR_ROWS)


@inline
def cover(chip: Chip, start: int, end: int) -> None:
    for span in range(start, end):
        mask, place = spans.read(chip, span)
        _add(pointer(chip.covered), place, place & FOUR_ROWS, mask)
