"""The pixels that a primitive covers inside the drawing area.

They are listed as spans: a mask of up to 56 pixels of one row, then the address of its bit 0.
`chip.covered` marks pixels that are known to be hidden.
"""

from typing import NamedTuple

import numpy as np

from psxr.gpu import corners, state, tiles
from psxr.gpu.packets import MAX_EXTENT_X, MAX_EXTENT_Y, VRAM_WIDTH
from psxr.gpu.state import LANES, ROW_SHIFT, Chip, Primitive
from psxr.gpu.textures import Box
from psxr.jit import inline, int64, subroutine
from psxr.jit.pointers import Pointer, advance, load, pinned, pointer, store
from psxr.jit.simd import I16, I32, Vector, largest, lowest_bit, smallest, where

# What a primitive's spans do with `chip.covered`. Only opaque ones add to it.
IGNORE_COVERED, SKIP_COVERED, SKIP_AND_COVER = range(3)

_SPAN_PIXELS = 56  # Whole bytes of `covered`, and clear of an int64's sign.
_MOST_WORDS = 2 * (MAX_EXTENT_Y + 1) * (VRAM_WIDTH // _SPAN_PIXELS + 2)  # From one primitive.
LAST_START = state.SPAN_WORDS - _MOST_WORDS  # Past here, another primitive may not fit.

_REACH = VRAM_WIDTH + 8  # No edge is farther than this from the start of a span.
_PIXELS_LEFT_OF = (1 << np.clip(np.arange(-_REACH, _REACH), 0, _SPAN_PIXELS)) - 1
_RECIPROCALS_Q40 = (1 << 40) // np.maximum(np.arange(MAX_EXTENT_Y + 1), 1)
# An edge drifts by less than 2**20 from its true place, so adding this rounds it up exactly.
_CEILING_Q40 = (1 << 40) - (1 << 28)
_SEE_THROUGH = state.BLENDED | state.TESTS_MASK | state.HAS_HOLES

_LANE_NUMBERS = np.arange(LANES, dtype=np.int32)
_LANE_MASKS = -(np.arange(256)[:, None] >> _LANE_NUMBERS & 1).astype(np.int16)


class _Edges(NamedTuple):
    """A box, without its right and bottom edges."""

    left: int
    top: int
    right: int
    bottom: int


@inline
def _clip(area: Box, box: _Edges) -> _Edges:
    right = smallest(box.right, area.x + area.width)
    bottom = smallest(box.bottom, area.y + area.height)
    return _Edges(largest(box.left, area.x), largest(box.top, area.y), right, bottom)


@inline
def _between(a: int, b: int) -> int:
    """The mask of pixels from the lesser of two positions up to the greater."""
    left_of = advance(pointer(_PIXELS_LEFT_OF), _REACH)
    mask: int = left_of[a] ^ left_of[b]
    return mask


@inline
def _append(chip: Chip, span: tuple[int, int], hides: int, end: int, culling: int) -> int:
    mask, address = span
    if culling:
        covered = load(int64, pointer(chip.covered), address >> 3)
        if culling == SKIP_AND_COVER:
            store(pointer(chip.covered), address >> 3, covered | mask & hides)
        mask &= ~covered
    spans = pointer(chip.spans)
    spans[end], spans[end + 1] = mask, address
    return end + 2 * (mask != 0)


@inline
def _first_open_row(chip: Chip, box: _Edges) -> int:
    """Skip the hidden rows of a tall, narrow box, which often saves setting up a triangle."""
    top = box.top
    if box.bottom - top > 3 and box.right - box.left <= _SPAN_PIXELS - 7:
        row = (1 << box.right - box.left) - 1 << (box.left & 7)
        covered = advance(pointer(chip.covered), box.left >> 3)
        while top < box.bottom and load(int64, covered, top << ROW_SHIFT - 3) & row == row:
            top += 1
    return top


@inline
def _hides(primitive: Primitive) -> int:
    """All ones if a primitive hides what is behind it."""
    hides: int = where(primitive.style & _SEE_THROUGH == 0, -1, 0)
    return hides


@inline
def _triangle(chip: Chip, primitive: Primitive, area: Box, end: int, culling: int) -> int:
    points = pointer(primitive.corners)
    origin = corners.top_left(points[0], points[1], points[2])
    a, b, c = points[0] - origin, points[1] - origin, points[2] - origin
    x, y = corners.unpack(origin)
    right, bottom = area.x + area.width - tiles.LAST, area.y + area.height - tiles.LAST
    clipped = (x - area.x | right - x | y - area.y | bottom - y) >> 63
    if (a | b | c) & tiles.OUTSIDE | clipped:
        return _any_triangle(chip, primitive, area, end, culling)
    tile, address, hides = tiles.triangle(a, b, c), y << ROW_SHIFT | x & ~7, _hides(primitive)
    while tile:
        for _ in range(4):  # A few empty rows cost less than a mispredicted branch.
            end = _append(chip, ((tile & 255) << (x & 7), address), hides, end, culling)
            tile, address = tile >> 8, address + VRAM_WIDTH
    return end


@inline
def _any_triangle(chip: Chip, primitive: Primitive, area: Box, end: int, culling: int) -> int:
    points = pointer(primitive.corners)
    a, b, c = points[0], points[1], points[2]
    highest, lowest = smallest(a, b, c), largest(a, b, c)
    x0, y0 = corners.unpack(highest)
    x1, y1 = corners.unpack(a + b + c - highest - lowest)
    x2, y2 = corners.unpack(lowest)
    box = _Edges(smallest(x0, x1, x2), y0, largest(x0, x1, x2), y2)
    too_large = (y2 - y0 > MAX_EXTENT_Y) | (box.right - box.left > MAX_EXTENT_X)
    box = _clip(area, box)
    if too_large | (box.left >= box.right) | (box.top >= box.bottom):
        return end
    top = _first_open_row(chip, box) if culling else box.top
    if top == box.bottom:
        return end

    reciprocals = pointer(_RECIPROCALS_Q40)
    long_step = (x2 - x0) * reciprocals[y2 - y0]
    upper_step, lower_step = (x1 - x0) * reciprocals[y1 - y0], (x2 - x1) * reciprocals[y2 - y1]
    hides = _hides(primitive)
    x = box.left & ~7
    while x < box.right:
        inside_box = _between(box.left - x, box.right - x)
        long_q40 = (x0 - x << 40) + _CEILING_Q40 + (top - y0) * long_step
        short_q40 = (x1 - x << 40) + _CEILING_Q40
        short_q40 += (top - y1) * where(top < y1, upper_step, lower_step)
        address = top << ROW_SHIFT | x
        while address < box.bottom << ROW_SHIFT:
            mask = _between(long_q40 >> 40, short_q40 >> 40) & inside_box
            end = _append(chip, (mask, address), hides, end, culling)
            long_q40 += long_step
            short_q40 += where(address < y1 << ROW_SHIFT, upper_step, lower_step)
            address += VRAM_WIDTH
        x += _SPAN_PIXELS
    return end


@subroutine
def _rectangle(chip: Chip, primitive: Primitive, area: Box, end: int, culling: int) -> int:
    x1, y1 = corners.unpack(pointer(primitive.corners)[1])
    x2, y2 = corners.unpack(pointer(primitive.corners)[2])
    box = _clip(area, _Edges(smallest(x1, x2), smallest(y1, y2), largest(x1, x2), largest(y1, y2)))
    if box.left >= box.right:
        return end
    hides = _hides(primitive)
    x = box.left & ~7
    while x < box.right:
        mask = _between(box.left - x, box.right - x)
        for y in range(box.top, box.bottom):
            end = _append(chip, (mask, y << ROW_SHIFT | x), hides, end, culling)
        x += _SPAN_PIXELS
    return end


@inline
def line_ends(primitive: Primitive) -> tuple[int, int]:
    """Which corner a line is drawn from, and its number of steps."""
    x0, y0 = corners.unpack(pointer(primitive.corners)[0])
    x1, y1 = corners.unpack(pointer(primitive.corners)[1])
    steps = largest(abs(x1 - x0), abs(y1 - y0))
    return where((x0 >= x1) & (steps > 0), 1, 0), steps


@subroutine
def _line(chip: Chip, primitive: Primitive, area: Box, end: int) -> int:
    first, steps = line_ends(primitive)
    x0, y0 = corners.unpack(pointer(primitive.corners)[first])
    x1, y1 = corners.unpack(pointer(primitive.corners)[1 - first])
    if x1 - x0 > MAX_EXTENT_X or abs(y1 - y0) > MAX_EXTENT_Y:
        return end
    n, down = largest(steps, 1), 1 if y1 > y0 else -1
    for i in range(steps + 1):
        x = x0 + (2 * i * (x1 - x0) + n - 1) // (2 * n)  # Halves go to the left,
        y = y0 + down * ((2 * i * abs(y1 - y0) + n) // (2 * n))  # and away from y0.
        if 0 <= x - area.x < area.width and 0 <= y - area.y < area.height:
            end = _append(chip, (1, y << ROW_SHIFT | x), 0, end, IGNORE_COVERED)
    return end


@inline
def uncover(chip: Chip, area: Box) -> None:
    for i in range(area.y << ROW_SHIFT - 3, area.y + area.height << ROW_SHIFT - 3):
        pointer(chip.covered)[i] = 0


@inline
def cover(chip: Chip, start: int, end: int) -> None:
    """Add the spans of a triangle or a rectangle to `chip.covered`."""
    spans, covered = pointer(chip.spans), pointer(chip.covered)
    for span in range(start, end, 2):
        byte = spans[span + 1] >> 3
        store(covered, byte, load(int64, covered, byte) | spans[span])


@inline
def next_block(spans: Pointer, span: int, remaining: int) -> tuple[int, int, int]:
    """Step through spans a block at a time, with no branch to mispredict.

    `remaining` is what is left of the mask at `span`. Return how far into that span the block
    starts, and then `span` and `remaining` for the next block.
    """
    skip = lowest_bit(remaining)
    remaining &= -1 << LANES << skip
    return skip, span + 2 * (remaining == 0), where(remaining == 0, spans[span + 2], remaining)


@inline
def lane_numbers() -> Vector:
    return load(I32, pinned(pointer(_LANE_NUMBERS)), 0)


@inline
def lane_mask(mask: int) -> Vector:
    """All ones in the lanes whose bits are set in the low byte."""
    return load(I16, pinned(pointer(_LANE_MASKS)), LANES * (mask & 255))


@inline
def append_spans(chip: Chip, primitive: Primitive, area: Box, end: int, culling: int) -> int:
    """List a primitive's spans from `chip.spans[end]`, and return the new end."""
    if not primitive.style & (state.RECTANGLE | state.LINE):
        return _triangle(chip, primitive, area, end, culling)
    if primitive.style & state.RECTANGLE:
        return _rectangle(chip, primitive, area, end, culling)
    return _line(chip, primitive, area, end)
