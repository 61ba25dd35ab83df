"""The depth buffer, which trims spans to the pixels where a primitive is nearest.

It holds twice the nearness, with the lowest bit set in what the current batch wrote. A batch is
tested from its last face to its first, so a tie loses to the same batch and beats an earlier one.
"""

from typing import NamedTuple

import numpy as np

from psxr.gpu import corners, planes, state
from psxr.gpu.packets import MAX_NEARNESS
from psxr.gpu.spans import lane_mask, lane_numbers, next_block
from psxr.gpu.state import DEPTH_PITCH, ROW_SHIFT, Candidate, Chip, Primitive
from psxr.gpu.textures import drawing_area
from psxr.jit import inline, subroutine
from psxr.jit.pointers import Pointer, advance, load, pinned, pointer, store
from psxr.jit.simd import (
    I16,
    I32,
    I64,
    Vector,
    convert,
    largest,
    smallest,
    splat,
    total,
    where,
)

_THIS_BATCH = 1
_TO_UPPER_HALF = 17  # From 16 fraction bits to twice the nearness in an int64's upper half.
_LANE_BITS = 1 << np.arange(state.LANES, dtype=np.int16)
_PITCH_EXCESS = DEPTH_PITCH - (1 << ROW_SHIFT)


class _Walk(NamedTuple):
    """A place in the spans, held apart from them since they are overwritten on the way."""

    span: int
    remaining: int  # Of its mask.
    first: int  # The address of its bit 0.


@inline
def _keep_bits(chip: Chip, bits: int) -> None:
    area = drawing_area(chip)
    for y in range(area.y, area.y + area.height):
        row = advance(pointer(chip.depth), y * DEPTH_PITCH + area.x)
        for x in range(area.width):
            row[x] &= bits


@subroutine
def clear(chip: Chip) -> None:
    _keep_bits(chip, 0)


@subroutine
def end_batch(chip: Chip) -> None:
    """Let the faces to come win their ties with those drawn so far."""
    _keep_bits(chip, ~_THIS_BATCH)


@inline
def bounds(primitive: Primitive) -> tuple[int, int]:
    """Limits on a primitive's nearness, with room for the rounding of its plane."""
    nearness = pointer(primitive.nearness)
    a, b, c = nearness[0], nearness[1], nearness[2]
    return smallest(a, b, c) - 2, largest(a, b, c) + 2


@inline
def set_plane(out: Candidate, primitive: Primitive) -> None:
    points, nearness = pointer(primitive.corners), pointer(primitive.nearness)
    origin, across, down = nearness[0] << 16, 0, 0
    if primitive.style & state.UNTESTED:
        origin = MAX_NEARNESS << 16
    elif not primitive.style & state.RECTANGLE:
        x0, y0 = corners.unpack(points[0])
        x1, y1 = corners.unpack(points[1])
        x2, y2 = corners.unpack(points[2])
        to_second, to_third = nearness[1] - nearness[0], nearness[2] - nearness[0]
        scale = 65536 / corners.twice_area(points[0], points[1], points[2])
        across = int((to_second * (y2 - y0) - to_third * (y1 - y0)) * scale)
        down = int((to_third * (x1 - x0) - to_second * (x2 - x0)) * scale)
        origin -= across * x0 + down * y0
    out.origin_q16, out.across_q16, out.down_q16 = origin, across, down - (across << ROW_SHIFT)


@inline
def _step(spans: Pointer, walk: _Walk) -> tuple[int, _Walk]:
    """How far into its span the next block starts, and the walk after that block."""
    skip, span, remaining = next_block(spans, walk.span, walk.remaining)
    return skip, _Walk(span, remaining, where(span == walk.span, walk.first, spans[walk.span + 3]))


@inline
def _keep(spans: Pointer, walk: _Walk, after: _Walk, kept: int, passed: int) -> tuple[int, int]:
    """Write what has passed of a span at `kept`. Return both, ready for the next block."""
    spans[kept], spans[kept + 1] = passed, walk.first
    step = after.span - walk.span
    return kept + where(passed != 0, step, 0), where(step == 0, passed, 0)


@inline
def _mask_of(lanes: Vector) -> int:
    return int(total(where(lanes, load(I16, pinned(pointer(_LANE_BITS)), 0), splat(I16, 0))))


@inline
def keep_nearest(chip: Chip, face: Candidate, start: int, kept: int) -> int:
    """Move what passes the depth test from spans at `start` down to `kept`. Return its end."""
    spans, end, writes = pointer(chip.spans), face.end, chip.visibility == state.SOLID_BY_DEPTH
    origin, across, down = face.origin_q16, face.across_q16, face.down_q16
    ramp, passed = convert(I64, lane_numbers()) * (across << _TO_UPPER_HALF), 0
    walk = _Walk(start, spans[start], spans[start + 1])
    while walk.span < end:
        skip, after = _step(spans, walk)
        address, y = walk.first + skip, walk.first >> ROW_SHIFT
        exact = ramp + (origin + across * address + down * y << _TO_UPPER_HALF)
        new = convert(I32, exact >> 32) | _THIS_BATCH
        new = new & convert(I32, lane_mask(walk.remaining >> skip))
        depth = advance(pointer(chip.depth), address + y * _PITCH_EXCESS)
        old = load(I32, depth, 0)
        if writes:
            store(depth, 0, largest(new, old))
        else:
            old = old & ~_THIS_BATCH  # Blended faces come after every solid one.
        kept, passed = _keep(spans, walk, after, kept, passed | _mask_of(new > old) << skip)
        walk = after
    return kept


@subroutine
def keep_opaque(chip: Chip, primitive: Primitive, start: int, end: int) -> int:
    """Trim `chip.spans[start:end]` to leave out transparent texels, and return their new end."""
    spans, weights = pointer(chip.spans), pointer(chip.weights)[0]
    planes.set_weights(weights, primitive)
    sampler = planes.sampler_of(chip, primitive, weights)
    walk, kept, passed = _Walk(start, spans[start], spans[start + 1]), start, 0
    while walk.span < end:
        skip, after = _step(spans, walk)
        opaque = _mask_of(planes.sample(sampler, walk.first + skip) != 0) << skip
        kept, passed = _keep(spans, walk, after, kept, passed | opaque & walk.remaining)
        walk = after
    return kept
