"""Draw the queued primitives: find what is visible, then shade only that."""

from psxr.gpu import marks, shapes, state
from psxr.gpu.by_depth import draw_by_depth
from psxr.gpu.marks import ALL, Rule
from psxr.gpu.shading import AHEAD, list_visible, shade
from psxr.gpu.state import ENTRY, Chip
from psxr.gpu.textures import drawing_area
from psxr.jit import inline, subroutine
from psxr.jit.pointers import pointer, prefetch
from psxr.jit.simd import smallest, where

_NONE = -1
_SEE_THROUGH = state.BLENDED | state.TESTS_MASK | state.HAS_HOLES


@inline
def _find_uncovered(chip: Chip, first: int, stop: int) -> int:
    """List what later primitives leave visible of each, backwards from the end of their entries.

    Return the first entry, or _NONE if there are too many spans.
    """
    marks.clear(pointer(chip.covered), drawing_area(chip))
    entry, end = 2 * ENTRY * stop, 0
    for index in range(stop - 1, first - 1, -1):
        if end > shapes.LAST_START:
            return _NONE
        prefetch(pointer(chip.primitives), index - AHEAD)
        primitive, start = pointer(chip.primitives)[index], end
        rule = Rule(False, ALL, where(primitive.style & _SEE_THROUGH == 0, ALL, 0), 0)
        middle, end = shapes.append_spans(chip, primitive, rule, start)
        entry -= list_visible(chip, entry - ENTRY, 2 * index + 1, start, middle)
        entry -= list_visible(chip, entry - ENTRY, 2 * index, middle, end)
    return entry


@subroutine
def _draw_by_order(chip: Chip) -> None:
    first, count = 0, chip.queued
    while first < chip.queued:
        stop = smallest(first + count, chip.queued)
        entry = _find_uncovered(chip, first, stop)
        if entry == _NONE:
            count = (stop - first) // 2
        else:
            shade(chip, entry, 2 * ENTRY * stop)
            first, count = stop, count + count // 4 + 1


@subroutine
def draw_batch(chip: Chip) -> None:
    """Draw the queue and empty it."""
    if chip.visibility == state.BY_ORDER:
        _draw_by_order(chip)
    else:
        draw_by_depth(chip)
    chip.queued = chip.passes_left = 0
