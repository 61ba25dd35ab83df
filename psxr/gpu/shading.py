"""Colour the visible spans, eight pixels at a time."""

from typing import NamedTuple

import numpy as np

from psxr.gpu import planes, state
from psxr.gpu.packets import VRAM_WIDTH, Blend
from psxr.gpu.state import FOGGED, LANES, MIXES, ROW_SHIFT, TEXTURED, Chip
from psxr.jit.linked import inline, subroutine
from psxr.jit.pointers import load, pointer, store
from psxr.jit.scalars import int64
from psxr.jit.simd import (
    I16,
    I32,
    U8,
    Vector,
    convert,
    lane,
    lowest_bit,
    maximum,
    minimum,
    splat,
    where,
)

LANE_NUMBERS = np.arange(LANES, dtype=np.int32)
_LANE_MASKS = -(np.arange(256)[:, None] >> LANE_NUMBERS & 1).astype(np.int16)

_DITHER = np.array([[-4, 0, -3, 1], [2, -2, 3, -1], [-3, 1, -4, 0], [3, -1, 2, -2]])
# Off and on, by row, each row long enough for a block to start at any of its first four entries.
_DITHER_Q4 = np.multiply.outer([0, 16], np.tile(_DITHER, 4)).astype(np.int16)

_MASK_BIT = -0x8000
_AVERAGE, _SUBTRACT = Blend.AVERAGE.value, Blend.SUBTRACT.value
_ADD_QUARTER = Blend.ADD_QUARTER.value

Channels = tuple[Vector, Vector, Vector]


class _Block(NamedTuple):
    address: int
    mask: int
    texels: Vector
    color: Channels
    fog: Channels


@inline
def _ramp(start_q16: Vector, across_q16: Vector, attribute: int) -> Vector:
    steps = load(I32, pointer(LANE_NUMBERS), 0) * lane(across_q16, attribute)
    return convert(I16, steps + lane(start_q16, attribute) >> 16)


@inline
def _ramps(start_q16: Vector, across_q16: Vector, first: int) -> Channels:
    """Three attributes along a block."""
    return (
        _ramp(start_q16, across_q16, first),
        _ramp(start_q16, across_q16, first + 1),
        _ramp(start_q16, across_q16, first + 2),
    )


@inline
def _channel(loop: int, block: _Block, dither_q4: Vector, channel: int) -> Vector:
    """One 5-bit channel of the primitive's own colour, in its place in a pixel."""
    texel = block.texels >> 5 * channel & 31 if loop & TEXTURED else splat(I16, 16)
    level = maximum(block.color[channel] * texel + dither_q4, 0) >> 7
    if loop & FOGGED:
        fog = maximum((block.fog[channel] << 4) + dither_q4, 0) >> 7
        level = level + where(block.texels > 0, splat(I16, 0), fog)  # Such texels do not blend.
    return minimum(level, 31) << 5 * channel


@inline
def _blend(mode: int, back: Vector, front: Vector) -> Vector:
    if mode == _AVERAGE:
        return (back & front) + ((back ^ front) >> 1 & 0x3DEF)
    if mode == _ADD_QUARTER:
        front = front >> 2 & 0x1CE7
    if mode == _SUBTRACT:  # Taking away is adding to the negative picture.
        back = back ^ 0x7FFF
    red = minimum((back & 0x1F) + (front & 0x1F), 0x1F)
    green = minimum((back & 0x3E0) + (front & 0x3E0), 0x3E0)
    blue = back & 0x7C00
    blue = blue + minimum(front & 0x7C00, blue ^ 0x7C00)  # A plain sum would reach the sign.
    return (red | green | blue) ^ (0x7FFF if mode == _SUBTRACT else 0)


@subroutine
def _cover(chip: Chip, style: int, address: int, front: Vector, live: Vector) -> None:
    """Update the coverage plane. Bit 15 of `front` tells which pixels blend."""
    old = convert(I16, load(U8, pointer(chip.coverage), address))
    mode = style >> state.BLEND_SHIFT & 3
    if mode == _AVERAGE:
        blended = old + 256 >> 1
    elif mode == _SUBTRACT:
        blended = old
    else:
        added = maximum(maximum(front & 31, front >> 5 & 31), front >> 10 & 31)
        added = added >> (2 if mode == _ADD_QUARTER else 0)
        blended = maximum(old, added << 3 | added >> 2)
    new = where(front < 0, blended, splat(I16, 255))
    store(pointer(chip.coverage), address, convert(U8, old ^ (old ^ new) & live))


@inline
def _paint(loop: int, chip: Chip, style: int, block: _Block) -> None:
    row = 8 * (style & state.DITHERED) + (block.address >> ROW_SHIFT - 4 & 48)
    dither_q4 = load(I16, pointer(_DITHER_Q4), row + (block.address & 3))
    front = _channel(loop, block, dither_q4, int64(0)) | _channel(loop, block, dither_q4, int64(1))
    front = front | _channel(loop, block, dither_q4, int64(2))
    back = load(I16, pointer(chip.vram), block.address)
    live = load(I16, pointer(_LANE_MASKS), LANES * block.mask)
    if loop & (TEXTURED | FOGGED) == TEXTURED:
        live = where(block.texels == 0, splat(I16, 0), live)

    pixels, blends = front, splat(I16, 0)
    if loop & MIXES:
        if style & state.BLENDED:
            blends = block.texels if loop & TEXTURED else splat(I16, _MASK_BIT)
            pixels = where(blends < 0, _blend(style >> state.BLEND_SHIFT & 3, back, front), front)
        if style & (state.SETS_MASK | state.TESTS_MASK):
            pixels = pixels | (_MASK_BIT if style & state.SETS_MASK else 0)
            protected = back & (_MASK_BIT if style & state.TESTS_MASK else 0)
            live = where(protected < 0, splat(I16, 0), live)
    if loop & TEXTURED:
        pixels = pixels | block.texels & _MASK_BIT
    store(pointer(chip.vram), block.address, back ^ (back ^ pixels) & live)
    if style < 0:
        _cover(chip, style, block.address, front | blends & _MASK_BIT, live)


@inline
def _shade_run(loop: int, chip: Chip, entry: int, last: int) -> int:
    """Shade entries of `chip.visible` while their style stays the same. Return the next one.

    Each block is painted one turn after its texels are asked for, which hides the wait for them.
    """
    visible, spans, primitives = (
        pointer(chip.visible),
        pointer(chip.spans),
        pointer(chip.primitives),
    )
    style = primitives[visible[entry]].style & state.SHADING | -chip.tracks_coverage << 32
    zero = splat(I16, 0)
    block = _Block(int64(0), int64(0), zero, (zero, zero, zero), (zero, zero, zero))
    while entry < last:
        primitive = primitives[visible[entry]]
        if (primitive.style ^ style) & state.SHADING:
            break
        plane = planes.planes_of(primitive)
        sampler = planes.sampler_of(chip, primitive, plane)
        across_q16, down_q16 = plane.across_q12 << 4, plane.down_q12 << 4
        origin_q16 = (plane.start_q12 << 4) - across_q16 * plane.x - down_q16 * plane.y
        span, end = visible[entry + 1], visible[entry + 2]
        remaining = spans[span]
        while span < end:
            skip = lowest_bit(remaining)
            address, mask = spans[span + 1] + skip, remaining >> skip & 255
            remaining &= -256 << skip
            span += 2 * (remaining == 0)
            remaining = where(remaining == 0, spans[span], remaining)

            x, y = address & VRAM_WIDTH - 1, address >> ROW_SHIFT
            texels = planes.sample(sampler, x, y) if loop & TEXTURED else zero
            _paint(loop, chip, style, block)
            start_q16 = origin_q16 + across_q16 * x + down_q16 * y
            color = _ramps(start_q16, across_q16, int64(planes.COLOR))
            fog = _ramps(start_q16, across_q16, int64(planes.FOG))
            block = _Block(address, mask, texels, color, fog)
        entry += 3
    _paint(loop, chip, style, block)
    return entry


@subroutine
def shade(chip: Chip, entry: int, last: int) -> None:
    """Draw `chip.visible[entry:last]` in order."""
    while entry < last:
        # int64() keeps numba to one copy of the loop, which LLVM specialises for each call.
        loop = pointer(chip.primitives)[pointer(chip.visible)[entry]].style & state.LOOP
        if loop == TEXTURED:
            entry = _shade_run(int64(TEXTURED), chip, entry, last)
        elif loop == TEXTURED | FOGGED:
            entry = _shade_run(int64(TEXTURED | FOGGED), chip, entry, last)
        elif loop == TEXTURED | MIXES:
            entry = _shade_run(int64(TEXTURED | MIXES), chip, entry, last)
        elif loop == MIXES:
            entry = _shade_run(int64(MIXES), chip, entry, last)
        else:
            entry = _shade_run(int64(0), chip, entry, last)
