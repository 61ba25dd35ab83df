"""The queue of primitives, and the rectangles and lines that commands put in it.

Each `queue_` function takes a pointer to a command's words. It returns False if the batch has to be
drawn first, and is then called again.
"""

import numpy as np

from psxr.gpu import binding, corners, packets, state, textures, tiles
from psxr.gpu.state import BLEND_SHIFT, Chip
from psxr.jit import inline, int64, subroutine
from psxr.jit.pointers import Pointer, copy_record, pointer, store
from psxr.jit.simd import I32X4, splat, where

COLOR_BITS = 0xFFFFFF
NEUTRAL = 0x808080  # Modulating by this, undithered, leaves a texel as it is.
UV_SHIFT, FOG_SHIFT = 24, 40  # Within a corner's attributes.
BLEND_MODE = 3 << BLEND_SHIFT
ROLE = -packets.LINK_WORDS - packets.DEPTH_WORDS  # From the first word of a command.
NEARNESS = ROLE + 1
_SIDES = np.array([0, 1, 8, 16])


@inline
def style_of(chip: Chip, opcode: int, dithers: bool) -> int:
    mode = chip.registers.draw_mode
    style: int = where(opcode & packets.BLENDED != 0, state.BLENDED | mode & BLEND_MODE, 0)
    style |= int64(chip.registers.mask_mode) << state.MASK_SHIFT
    style |= state.MIXES * (style != 0)
    return style | state.DITHERED * (dithers and bool(mode & packets.DITHER))


@inline
def is_raw(opcode: int) -> bool:
    return opcode & (packets.TEXTURED | packets.RAW) == packets.TEXTURED | packets.RAW


@inline
def commit(chip: Chip) -> None:
    chip.queued += 1
    if chip.queued >= state.BATCH_PRIMITIVES:
        chip.registers.accepting = False


@inline
def _sprite_ends(start: int, length: int, flipped: int) -> tuple[int, int]:
    """The texel coordinates that bound one side of a sprite."""
    end = start + (length - 1) * (-1 if flipped else 1)
    return (start, end) if 0 <= end < 256 else (0, 255)


@subroutine
def queue_rectangle(chip: Chip, words: Pointer) -> bool:
    registers, opcode = chip.registers, words[0] >> 24
    if not registers.accepting:
        return False
    corner = corners.from_word(words[1], registers.offset)
    attributes = NEUTRAL if is_raw(opcode) else words[0] & COLOR_BITS
    width = height = pointer(_SIDES)[(opcode & packets.FIXED_SIZE) >> 3]
    if width == 0:
        size = words[3 if opcode & packets.TEXTURED else 2]
        width, height = size & 0x3FF, size >> 16 & 0x1FF

    out, mode = pointer(chip.primitives)[chip.queued], registers.draw_mode
    style = style_of(chip, opcode, False) | state.RECTANGLE
    if opcode & packets.TEXTURED:
        uv = words[2] & 0xFFFF
        if mode & packets.FLIP_X:
            uv |= 1  # The console starts a mirrored row at an odd texel.
        attributes |= uv << UV_SHIFT
        u0, u1 = _sprite_ends(uv & 255, width, mode & packets.FLIP_X)
        v0, v1 = _sprite_ends(uv >> 8, height, mode & packets.FLIP_Y)
        region = textures.cell(u0 | v0 << 8) | textures.cell(u1 | v1 << 8)
        region = textures.through_window(chip, region)
        if not binding.bind(chip, words[2] >> 16, region):
            return False
        copy_record(out.texels, chip.bound.texels)
        style |= state.TEXTURED | binding.holes_style(chip, region) | mode & state.FLIPS
    if chip.visibility != state.BY_ORDER:
        store(pointer(chip.nearness), 4 * chip.queued, splat(I32X4, words[NEARNESS]))
        style |= state.UNTESTED if words[ROLE] == packets.UNTESTED else 0
    points = pointer(out.corners)
    points[0], points[1], points[2] = corner, corner, corner + corners.pack(width, height)
    for i in range(3):
        pointer(out.attributes)[i] = attributes
    out.style, chip.passes_left = style, 0
    tiles.rule_out(out)
    commit(chip)
    return True


@subroutine
def queue_lines(chip: Chip, words: Pointer, length: int) -> bool:
    """Queue a line or a polyline of `length` words."""
    opcode = words[0] >> 24
    stride = 2 if opcode & packets.GOURAUD else 1
    vertices = (length - (opcode & packets.POLYLINE != 0) + stride - 2) // stride
    while chip.segments_done < vertices - 1:
        if not chip.registers.accepting:
            return False
        out = pointer(chip.primitives)[chip.queued]
        for end in range(2):
            at = (chip.segments_done + end) * stride
            pointer(out.corners)[end] = corners.from_word(words[at + 1], chip.registers.offset)
            pointer(out.attributes)[end] = words[at if stride == 2 else 0] & COLOR_BITS
        out.style = style_of(chip, opcode, True) | state.LINE | state.UNTESTED
        chip.passes_left = 0
        tiles.rule_out(out)
        commit(chip)
        chip.segments_done += 1
    chip.segments_done = 0
    return True
