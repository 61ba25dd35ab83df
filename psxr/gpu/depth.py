"""The depth buffer, which trims spans to the pixels where a primitive is nearest.

It holds twice the nearness, with the lowest bit set in what the current batch wrote. A batch is
tested from its last face to its first, so a tie loses to the same batch and beats an earlier one.
"""

import numpy as np

from psxr.gpu import corners, planes, state
from psxr.gpu.spans import lane_mask, lane_numbers, next_block
from psxr.gpu.state import DEPTH_PITCH, ROW_SHIFT, Chip, Primitive
from psxr.gpu.textures import drawing_area
from psxr.jit import inline, int64, subroutine
from psxr.jit.pointers import Pointer, advance, load, pointer, store
from psxr.jit.simd import I16, I32, Vector, convert, maximum, settled, splat, total, where

_THIS_BATCH = 1
_FROM_Q16 = 15  # Leaves the nearness doubled.
_LANE_BITS = 1 << np.arange(state.LANES, dtype=np.int16)
_PITCH_EXCESS = DEPTH_PITCH - (1 << ROW_SHIFT)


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
    return min(a, b, c) - 2, max(a, b, c) + 2


@inline
def _plane_q16(primitive: Primitive) -> tuple[int, int, int]:
    """Nearness at VRAM (0, 0), which may wrap, and its steps to the right and down."""
    points, nearness = pointer(primitive.corners), pointer(primitive.nearness)
    if primitive.style & state.RECTANGLE:
        return nearness[0] << 16, 0, 0
    x0, y0 = corners.unpack(points[0])
    x1, y1 = corners.unpack(points[1])
    x2, y2 = corners.unpack(points[2])
    to_second, to_third = nearness[1] - nearness[0], nearness[2] - nearness[0]
    scale = 65536 / corners.twice_area(points[0], points[1], points[2])
    across = int((to_second * (y2 - y0) - to_third * (y1 - y0)) * scale)
    down = int((to_third * (x1 - x0) - to_second * (x2 - x0)) * scale)
    return (nearness[0] << 16) - across * x0 - down * y0, across, down


@inline
def _mask_of(lanes: Vector) -> int:
    return int64(total(where(lanes, load(I16, pointer(_LANE_BITS), 0), splat(I16, 0))))


@inline
def _drop_empty(spans: Pointer, start: int, end: int) -> int:
    kept = start
    for span in range(start, end, 2):
        mask = spans[span]
        spans[kept], spans[kept + 1] = mask, spans[span + 1]
        kept += 2 * (mask != 0)
    return kept


@inline
def keep_nearest(chip: Chip, primitive: Primitive, start: int, end: int, writes: bool) -> int:
    """Trim `chip.spans[start:end]` to what passes the depth test, and return their new end."""
    origin, across, down = _plane_q16(primitive)
    origin, down = settled(origin), settled(down - (across << ROW_SHIFT))
    steps = lane_numbers() * (across >> _FROM_Q16)
    steps = steps + (lane_numbers() * (across & (1 << _FROM_Q16) - 1) >> _FROM_Q16)
    spans, span, passed = pointer(chip.spans), start, 0
    remaining = spans[span]
    while span < end:
        first, mask, current = spans[span + 1], remaining, span
        skip, span, remaining = next_block(spans, span, remaining)
        address, y = first + skip, first >> ROW_SHIFT
        new = steps + (origin + across * address + down * y >> _FROM_Q16) | _THIS_BATCH
        new = new & convert(I32, lane_mask(mask >> skip))
        depth = advance(pointer(chip.depth), address + y * _PITCH_EXCESS)
        old = load(I32, depth, 0)
        if writes:
            store(depth, 0, maximum(new, old))
        passed |= _mask_of(new > old) << skip
        spans[current], passed = passed, where(span == current, passed, 0)
    return _drop_empty(spans, start, end)


@subroutine
def keep_opaque(chip: Chip, primitive: Primitive, start: int, end: int) -> int:
    """Trim `chip.spans[start:end]` to leave out transparent texels, and return their new end."""
    sampler = planes.sampler_of(chip, primitive, planes.planes_of(primitive))
    spans, span, passed = pointer(chip.spans), start, 0
    remaining = spans[span]
    while span < end:
        first, mask, current = spans[span + 1], remaining, span
        skip, span, remaining = next_block(spans, span, remaining)
        passed |= _mask_of(planes.sample(sampler, first + skip) != 0) << skip & mask
        spans[current], passed = passed, where(span == current, passed, 0)
    return _drop_empty(spans, start, end)
