"""Turn the texels and colours of eight pixels into what VRAM holds."""

from typing import NamedTuple

import numpy as np

from psxr.gpu import state
from psxr.gpu.packets import VRAM_WIDTH, Blend
from psxr.gpu.planes import Channels
from psxr.gpu.spans import lane_mask
from psxr.gpu.state import FOGGED, MIXES, ROW_SHIFT, TEXTURED, Chip
from psxr.jit import inline
from psxr.jit.pointers import advance, load, pointer, store
from psxr.jit.simd import I16, U8, Vector, convert, largest, smallest, splat, where

_DITHER = np.array([[-4, 0, -3, 1], [2, -2, 3, -1], [-3, 1, -4, 0], [3, -1, 2, -2]])
# Indexed by the low two bits of a block's x and y as they lie in its address. Zeros come first.
_DITHER_PHASE = 3 << ROW_SHIFT | 3
_DITHER_Q4 = np.zeros((4, VRAM_WIDTH), np.int16)
_DITHER_Q4[:, 2 * state.DITHERED :][:, :12] = 16 * np.tile(_DITHER, 3)

COVERS = state.SHADING + 1  # In a style: also update the coverage plane.
_MASK_BIT = -0x8000
_AVERAGE, _SUBTRACT = Blend.AVERAGE.value, Blend.SUBTRACT.value
_ADD_QUARTER = Blend.ADD_QUARTER.value


class Block(NamedTuple):
    address: int
    mask: int
    texels: Vector
    color: Channels
    fog: Channels


@inline
def _channel(style: int, block: Block, dither_q4: Vector, channel: int) -> Vector:
    """One 5-bit channel of the primitive's own colour, in its place in a pixel."""
    texel = block.texels >> 5 * channel & 31 if style & TEXTURED else splat(I16, 16)
    level = largest(block.color[channel] * texel + dither_q4, 0) >> 7
    if style & FOGGED:
        fog = largest((block.fog[channel] << 4) + dither_q4, 0) >> 7
        level = level + where(block.texels > 0, splat(I16, 0), fog)  # Such texels do not blend.
    return smallest(level, 31) << 5 * channel


@inline
def _blend(mode: int, back: Vector, front: Vector) -> Vector:
    if mode == _AVERAGE:
        return (back & front) + ((back ^ front) >> 1 & 0x3DEF)
    if mode == _ADD_QUARTER:
        front = front >> 2 & 0x1CE7
    if mode == _SUBTRACT:  # Taking away is adding to the negative picture.
        back = back ^ 0x7FFF
    red = smallest((back & 0x1F) + (front & 0x1F), 0x1F)
    green = smallest((back & 0x3E0) + (front & 0x3E0), 0x3E0)
    blue = back & 0x7C00
    blue = blue + smallest(front & 0x7C00, blue ^ 0x7C00)  # A plain sum would reach the sign.
    return (red | green | blue) ^ (0x7FFF if mode == _SUBTRACT else 0)


@inline
def _cover(chip: Chip, style: int, address: int, front: Vector, live: Vector) -> None:
    """Update the coverage plane. Bit 15 of `front` tells which pixels blend."""
    old = convert(I16, load(U8, pointer(chip.coverage), address))
    mode = style >> state.BLEND_SHIFT & 3
    if mode == _AVERAGE:
        blended = old + 256 >> 1
    elif mode == _SUBTRACT:
        blended = old
    else:
        added = largest(largest(front & 31, front >> 5 & 31), front >> 10 & 31)
        added = added >> (2 if mode == _ADD_QUARTER else 0)
        blended = largest(old, added << 3 | added >> 2)
    new = where(front < 0, blended, splat(I16, 255))
    store(pointer(chip.coverage), address, convert(U8, old ^ (old ^ new) & live))


@inline
def paint(style: int, chip: Chip, block: Block) -> None:
    dither = advance(pointer(_DITHER_Q4), 2 * (style & state.DITHERED))
    dither_q4 = load(I16, dither, block.address & _DITHER_PHASE)
    front = _channel(style, block, dither_q4, 0) | _channel(style, block, dither_q4, 1)
    front = front | _channel(style, block, dither_q4, 2)
    back = load(I16, pointer(chip.vram), block.address)
    live = lane_mask(block.mask)
    if style & (TEXTURED | FOGGED) == TEXTURED:
        live = where(block.texels == 0, splat(I16, 0), live)

    pixels, blends = front, splat(I16, 0)
    if style & MIXES:
        if style & state.BLENDED:
            blends = block.texels if style & TEXTURED else splat(I16, _MASK_BIT)
            pixels = where(blends < 0, _blend(style >> state.BLEND_SHIFT & 3, back, front), front)
        if style & (state.SETS_MASK | state.TESTS_MASK):
            pixels = pixels | (_MASK_BIT if style & state.SETS_MASK else 0)
            protected = back & (_MASK_BIT if style & state.TESTS_MASK else 0)
            live = where(protected < 0, splat(I16, 0), live)
    if style & TEXTURED:
        pixels = pixels | block.texels & _MASK_BIT
    store(pointer(chip.vram), block.address, back ^ (back ^ pixels) & live)
    if style & COVERS:
        _cover(chip, style, block.address, front | blends & _MASK_BIT, live)
