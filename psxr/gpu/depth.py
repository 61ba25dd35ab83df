"""The depth buffer, which trims spans to the pixels where a primitive is nearest.

It holds the bits of a float32 nearness, which order like integers. The lowest bit is set in what
the current batch wrote. A batch is tested from its last face to its first, so a tie must lose to
the same batch and beat an earlier one.
"""

import numpy as np
from numba import uint8

from psxr.gpu import corners, planes, state
from psxr.gpu.packets import VRAM_WIDTH
from psxr.gpu.shading import LANE_NUMBERS
from psxr.gpu.state import LANES, ROW_SHIFT, Chip, Primitive
from psxr.gpu.textures import drawing_area
from psxr.jit.linked import inline, subroutine
from psxr.jit.pointers import advance, load, pointer, store
from psxr.jit.scalars import int64
from psxr.jit.simd import F32, I32, convert, lowest_bit, reinterpret, where

_THIS_BATCH = 1
_LANE_BITS = (1 << LANE_NUMBERS).astype(np.int32)


@subroutine
def _keep_bits(chip: Chip, bits: int) -> None:
    area = drawing_area(chip)
    for y in range(area.y, area.y + area.height):
        row = advance(pointer(chip.depth), y << ROW_SHIFT | area.x)
        for x in range(area.width):
            row[x] &= bits


@inline
def clear(chip: Chip) -> None:
    _keep_bits(chip, int64(0))


@inline
def end_batch(chip: Chip) -> None:
    """Let the faces to come win their ties with those drawn so far."""
    _keep_bits(chip, int64(~_THIS_BATCH))


@inline
def _plane(primitive: Primitive) -> tuple[float, float, float]:
    """Nearness at VRAM (0, 0), and its steps to the right and down."""
    points, nearness = pointer(primitive.corners), pointer(primitive.nearness)
    if primitive.style & state.RECTANGLE:
        return float(nearness[0]), 0.0, 0.0
    x0, y0 = corners.unpack(points[0])
    x1, y1 = corners.unpack(points[1])
    x2, y2 = corners.unpack(points[2])
    to_second, to_third = nearness[1] - nearness[0], nearness[2] - nearness[0]
    scale = 1.0 / corners.twice_area(points[0], points[1], points[2])
    across = (to_second * (y2 - y0) - to_third * (y1 - y0)) * scale
    down = (to_third * (x1 - x0) - to_second * (x2 - x0)) * scale
    return nearness[0] - across * x0 - down * y0, across, down


@inline
def keep_nearest(chip: Chip, primitive: Primitive, start: int, end: int, writes: bool) -> int:
    """Trim `chip.spans[start:end]` to what passes the depth test, and return their new end."""
    origin, across, down = _plane(primitive)
    steps = convert(F32, load(I32, pointer(LANE_NUMBERS), 0)) * across
    spans, depth, kept = pointer(chip.spans), pointer(chip.depth), start
    for span in range(start, end, 2):
        remaining, first, passed = spans[span], spans[span + 1], int64(0)
        while remaining:
            skip = lowest_bit(remaining)
            address = first + skip
            nearness = origin + across * (address & VRAM_WIDTH - 1) + down * (address >> ROW_SHIFT)
            new = reinterpret(I32, steps + nearness) | _THIS_BATCH
            old = load(I32, depth, address)
            inside = load(I32, pointer(_LANE_BITS), 0) & remaining >> skip != 0
            nearer = (new > old) & inside
            if writes:
                store(depth, address, where(nearer, new, old))
            passed |= int64(reinterpret(uint8, nearer)) << skip
            remaining &= -1 << LANES << skip
        spans[kept], spans[kept + 1] = passed, first
        kept += 2 * (passed != 0)
    return kept


@subroutine
def remove_holes(chip: Chip, primitive: Primitive, start: int, end: int) -> None:
    """Take a primitive's transparent texels out of `chip.spans[start:end]`."""
    sampler = planes.sampler_of(chip, primitive, planes.planes_of(primitive))
    spans = pointer(chip.spans)
    for span in range(start, end, 2):
        remaining = spans[span]
        while remaining:
            skip = lowest_bit(remaining)
            address = spans[span + 1] + skip
            texels = planes.sample(sampler, address & VRAM_WIDTH - 1, address >> ROW_SHIFT)
            spans[span] &= ~(int64(reinterpret(uint8, texels == 0)) << skip)
            remaining &= -1 << LANES << skip
