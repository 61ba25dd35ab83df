"""List the pixels that a primitive covers inside the drawing area, less those that are hidden."""

from typing import NamedTuple

import numpy as np

from psxr.gpu import corners, marks, spans, state, tiles
from psxr.gpu.marks import Rule
from psxr.gpu.packets import MAX_EXTENT_X, MAX_EXTENT_Y, VRAM_WIDTH
from psxr.gpu.spans import FOUR_ROWS, NEXT_ROW, ONE_ROW, ROW_PIXELS, place_of
from psxr.gpu.state import Chip, Primitive
from psxr.gpu.textures import drawing_area
from psxr.jit import inline, subroutine
from psxr.jit.pointers import Pointer, advance, load, pointer
from psxr.jit.simd import I32X4, largest, smallest, where

_MOST_SPANS = 2 * (MAX_EXTENT_Y + 1) * (VRAM_WIDTH // ROW_PIXELS + 2)  # From one primitive.
LAST_START = state.SPANS - _MOST_SPANS  # Past here, another primitive may not fit.

_REACH = VRAM_WIDTH + 8  # No edge is farther than this from the start of a span.
_PIXELS_LEFT_OF = (1 << np.clip(np.arange(-_REACH, _REACH), 0, ROW_PIXELS)) - 1
_RECIPROCALS_Q40 = (1 << 40) // np.maximum(np.arange(MAX_EXTENT_Y + 1), 1)
# An edge drifts by less than 2**20 from its true place, so adding this rounds it up exactly.
_CEILING_Q40 = (1 << 40) - (1 << 28)


class _Edges(NamedTuple):
    """A box, without its right and bottom edges."""

    left: int
    top: int
    right: int
    bottom: int


@inline
def _clip(a: _Edges, b: _Edges) -> _Edges:
    right, bottom = smallest(a.right, b.right), smallest(a.bottom, b.bottom)
    return _Edges(largest(a.left, b.left), largest(a.top, b.top), right, bottom)


@inline
def _between(a: int, b: int) -> int:
    """The mask of pixels from the lesser of two positions up to the greater."""
    left_of = advance(pointer(_PIXELS_LEFT_OF), _REACH)
    mask: int = left_of[a] ^ left_of[b]
    return mask


@inline
def _append_row(chip: Chip, rule: Rule, end: int, mask: int, place: int) -> int:
    return spans.append(chip, end, marks.claim(chip, rule, place, ONE_ROW, (mask, 0))[0], place)


@inline
def _small_polygon(
    chip: Chip, primitive: Primitive, rule: Rule, end: int, is_quad: bool
) -> tuple[int, int]:
    x, y = tiles.origin(primitive)

    def claim(part: int) -> tuple[int, int, int]:
        place = place_of(x, y, FOUR_ROWS) + part * tiles.PART_ROWS * NEXT_ROW
        first, second = tiles.halves(primitive, part)
        masks = first << (x & 7), second << (x & 7) if is_quad else 0
        first, second = marks.claim(chip, rule, place, FOUR_ROWS, masks)
        return first, second, place

    first, second, place = claim(tiles.UPPER)
    middle = spans.append(chip, end, second, place)
    if not tiles.reaches_lower_part(primitive):
        return middle, spans.append(chip, middle, first, place)
    lower_first, lower_second, lower_place = claim(tiles.LOWER)
    middle = spans.append(chip, middle, lower_second, lower_place)
    end = spans.append(chip, middle, first, place)
    return middle, spans.append(chip, end, lower_first, lower_place)


@inline
def _first_open_row(chip: Chip, box: _Edges) -> int:
    """Skip the hidden rows of a narrow box, which often saves setting up its triangles."""
    top = box.top
    if box.right - box.left <= ROW_PIXELS - 7:
        row = (1 << box.right - box.left) - 1 << (box.left & 7)
        while top < box.bottom and marks.is_covered(chip, place_of(box.left, top, ONE_ROW), row):
            top += 1
    return top


@inline
def _triangle(chip: Chip, points: Pointer, limits: _Edges, rule: Rule, end: int) -> int:
    a, b, c = points[0], points[1], points[2]
    highest, lowest = smallest(a, b, c), largest(a, b, c)
    x0, y0 = corners.unpack(highest)
    x1, y1 = corners.unpack(a + b + c - highest - lowest)
    x2, y2 = corners.unpack(lowest)
    box = _Edges(smallest(x0, x1, x2), y0, largest(x0, x1, x2), y2)
    too_large = (y2 - y0 > MAX_EXTENT_Y) | (box.right - box.left > MAX_EXTENT_X)
    box = _clip(limits, box)
    if too_large | (box.left >= box.right) | (box.top >= box.bottom):
        return end

    reciprocals = pointer(_RECIPROCALS_Q40)
    long_step = (x2 - x0) * reciprocals[y2 - y0]
    upper_step, lower_step = (x1 - x0) * reciprocals[y1 - y0], (x2 - x1) * reciprocals[y2 - y1]
    x, top = box.left & ~7, box.top
    while x < box.right:
        inside_box = _between(box.left - x, box.right - x)
        long_q40 = (x0 - x << 40) + _CEILING_Q40 + (top - y0) * long_step
        short_q40 = (x1 - x << 40) + _CEILING_Q40
        short_q40 += (top - y1) * where(top < y1, upper_step, lower_step)
        place = place_of(x, top, ONE_ROW)
        while place < box.bottom * NEXT_ROW:
            mask = _between(long_q40 >> 40, short_q40 >> 40) & inside_box
            end = _append_row(chip, rule, end, mask, place)
            long_q40 += long_step
            short_q40 += where(place < y1 * NEXT_ROW, upper_step, lower_step)
            place += NEXT_ROW
        x += ROW_PIXELS
    return end


@inline
def _polygon(
    chip: Chip, primitive: Primitive, area: _Edges, rule: Rule, end: int
) -> tuple[int, int]:
    points = load(I32X4, pointer(primitive.corners), 0)
    left, top = corners.unpack(corners.top_left(points))
    right, bottom = corners.unpack(corners.bottom_right(points))
    box, middle = _clip(area, _Edges(left, top, right, bottom)), end
    if box.left >= box.right:
        return end, end
    box = _Edges(
        box.left, _first_open_row(chip, box) if rule.skips else box.top, box.right, box.bottom
    )
    if box.top >= box.bottom:
        return end, end
    if primitive.style & state.QUAD:
        middle = _triangle(chip, advance(pointer(primitive.corners), 1), box, rule, end)
    return middle, _triangle(chip, pointer(primitive.corners), box, rule, middle)


@subroutine
def _rectangle(chip: Chip, primitive: Primitive, area: _Edges, rule: Rule, end: int) -> int:
    x1, y1 = corners.unpack(pointer(primitive.corners)[1])
    x2, y2 = corners.unpack(pointer(primitive.corners)[2])
    box = _clip(area, _Edges(smallest(x1, x2), smallest(y1, y2), largest(x1, x2), largest(y1, y2)))
    if box.left >= box.right:
        return end
    x = box.left & ~7
    while x < box.right:
        mask = _between(box.left - x, box.right - x)
        for y in range(box.top, box.bottom):
            end = _append_row(chip, rule, end, mask, place_of(x, y, ONE_ROW))
        x += ROW_PIXELS
    return end


@inline
def line_ends(primitive: Primitive) -> tuple[int, int]:
    """Which corner a line is drawn from, and its number of steps."""
    x0, y0 = corners.unpack(pointer(primitive.corners)[0])
    x1, y1 = corners.unpack(pointer(primitive.corners)[1])
    steps = largest(abs(x1 - x0), abs(y1 - y0))
    return where((x0 >= x1) & (steps > 0), 1, 0), steps


@subroutine
def _line(chip: Chip, primitive: Primitive, area: _Edges, end: int) -> int:
    first, steps = line_ends(primitive)
    x0, y0 = corners.unpack(pointer(primitive.corners)[first])
    x1, y1 = corners.unpack(pointer(primitive.corners)[1 - first])
    if x1 - x0 > MAX_EXTENT_X or abs(y1 - y0) > MAX_EXTENT_Y:
        return end
    n, down = largest(steps, 1), 1 if y1 > y0 else -1
    for i in range(steps + 1):
        x = x0 + (2 * i * (x1 - x0) + n - 1) // (2 * n)  # Halves go to the left,
        y = y0 + down * ((2 * i * abs(y1 - y0) + n) // (2 * n))  # and away from y0.
        if area.left <= x < area.right and area.top <= y < area.bottom:
            end = spans.append(chip, end, 1 << (x & 7), place_of(x, y, ONE_ROW))
    return end


@inline
def append_spans(chip: Chip, primitive: Primitive, rule: Rule, end: int) -> tuple[int, int]:
    """List spans from `chip.spans[end]`. Return where its second half's end, and its first's."""
    if tiles.fits(primitive):
        if primitive.style & state.QUAD:
            return _small_polygon(chip, primitive, rule, end, True)
        return _small_polygon(chip, primitive, rule, end, False)  # A copy with half the work.
    x, y, width, height = drawing_area(chip)
    area = _Edges(x, y, x + width, y + height)
    if primitive.style & state.RECTANGLE:
        return end, _rectangle(chip, primitive, area, rule, end)
    if primitive.style & state.LINE:
        return end, _line(chip, primitive, area, end)
    return _polygon(chip, primitive, area, rule, end)
