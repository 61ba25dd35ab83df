"""Draw the queued primitives: find what is visible, then shade only that."""

from psxr.gpu import depth, spans, state
from psxr.gpu.packets import MAX_NEARNESS
from psxr.gpu.shading import shade
from psxr.gpu.state import Chip
from psxr.gpu.textures import drawing_area
from psxr.jit import inline, subroutine
from psxr.jit.pointers import pointer, prefetch
from psxr.jit.simd import largest, smallest

_NONE = -1
_AHEAD = 16  # Primitives between asking memory for one and using it.


@inline
def _list_visible(chip: Chip, entry: int, primitive: int, start: int, end: int) -> None:
    visible = pointer(chip.visible)
    visible[entry], visible[entry + 1], visible[entry + 2] = primitive, start, end


@inline
def _find_uncovered(chip: Chip, first: int, stop: int) -> int:
    """List what later primitives leave visible of each, ending at `chip.visible[3 * stop]`.

    Return the first entry, or _NONE if there are too many spans.
    """
    area = drawing_area(chip)
    spans.uncover(chip, area)
    entry, end = 3 * stop, 0
    for index in range(stop - 1, first - 1, -1):
        if end > spans.LAST_START:
            return _NONE
        start = end
        prefetch(pointer(chip.primitives), index - _AHEAD)
        primitive = pointer(chip.primitives)[index]
        end = spans.append_spans(chip, primitive, area, end, spans.SKIP_AND_COVER)
        _list_visible(chip, entry - 3, index, start, end)
        entry -= 3 * (end > start)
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
            shade(chip, entry, 3 * stop)
            first, count = stop, count + count // 4 + 1


@inline
def _opaque_pass(chip: Chip, index: int) -> int:
    """The pass that makes a face solid, or _NONE. One without holes is the best."""
    primitives, found = pointer(chip.primitives), _NONE
    if primitives[index].style & state.UNTESTED:
        return found
    while True:
        primitive = primitives[index]
        if not primitive.style & state.BLENDED:
            found = index
            if not primitive.style & state.HAS_HOLES:
                return found
        if primitive.next_pass == 0:
            return found
        index += primitive.next_pass


@inline
def _list_nearest(chip: Chip, count: int, entry: int, span: int) -> tuple[int, int]:
    """Test the candidates, and list every pass of what is left. Return the next entry and span."""
    candidates, primitives, end = pointer(chip.candidates), pointer(chip.primitives), span
    for slot in range(count):  # In a short loop of their own, the divisions overlap.
        depth.set_plane(candidates[slot], primitives[candidates[slot].index])
    for slot in range(count):
        start, end = end, depth.keep_nearest(chip, candidates[slot], span, end)
        span, index, step = candidates[slot].end, candidates[slot].index, 1
        while step:
            _list_visible(chip, entry, index, start, end)
            entry += 3 * (end > start)
            step = primitives[index].next_pass
            index += step
    return entry, end


@inline
def _cover_nearer(chip: Chip, entry: int, last: int, horizon: int) -> tuple[int, int]:
    """Mark listed faces as covered while they are wholly nearer than `horizon`.

    Return the next entry, and the least nearness that was marked.
    """
    visible, floor = pointer(chip.visible), MAX_NEARNESS
    start = end = visible[entry + 1]
    while entry < last:
        face = pointer(chip.primitives)[visible[entry]]
        least, greatest = depth.bounds(face)
        if not face.style & state.LATER_PASS:
            if 2 * least <= greatest:  # Waiting for a deep face would hold up all the rest.
                spans.cover(chip, start, end)
                start = visible[entry + 2]
            elif least <= horizon:
                break
            else:
                floor = smallest(floor, least)
            end = visible[entry + 2]
        entry += 3
    spans.cover(chip, start, end)
    return entry, floor


@subroutine
def _draw_by_depth(chip: Chip) -> None:
    """Draw the solid faces from near to far, or else the others in their own order.

    A face behind all that is marked as covered skips those pixels untested. Marking lags behind
    `horizon`, a guess at how near the faces to come may be, on which only the speed depends.
    """
    primitives, area = pointer(chip.primitives), drawing_area(chip)
    solids = chip.visibility == state.SOLID_BY_DEPTH
    spans.uncover(chip, area)
    turn = entry = marked = end = horizon = 0
    floor = MAX_NEARNESS
    while turn < chip.queued:
        untested, count = end, 0
        while turn < chip.queued and count < state.GROUP and end <= spans.LAST_START:
            index = chip.queued - 1 - turn if solids else turn
            face, turn = primitives[index], turn + 1
            prefetch(primitives, index - _AHEAD)
            if face.style & state.LATER_PASS:
                continue
            opaque = _opaque_pass(chip, index)
            if solids != (opaque != _NONE):
                chip.blended_waiting = True
                continue
            _, greatest = depth.bounds(face)
            horizon = largest(greatest, horizon - (horizon - greatest >> 5))
            culling = spans.SKIP_COVERED if solids and greatest < floor else spans.IGNORE_COVERED
            start, end = end, spans.append_spans(chip, face, area, end, culling)
            if solids and primitives[opaque].style & state.HAS_HOLES and end > start:
                end = depth.keep_opaque(chip, primitives[opaque], start, end)
            candidate = pointer(chip.candidates)[count]
            candidate.index, candidate.end = index, end
            count += end > start
        if count:
            entry, end = _list_nearest(chip, count, entry, untested)
        if solids:
            marked, least = _cover_nearer(chip, marked, entry, horizon)
            floor = smallest(floor, least)
        if end > spans.LAST_START or turn == chip.queued:
            shade(chip, 0, entry)
            entry = end = marked = 0


@subroutine
def draw_batch(chip: Chip) -> None:
    """Draw the queue and empty it."""
    if chip.visibility == state.BY_ORDER:
        _draw_by_order(chip)
    else:
        _draw_by_depth(chip)
    chip.queued = chip.last_pass = chip.passes_left = 0
