"""Queue the triangles, rectangles and lines that drawing commands describe.

Each `queue_` function takes pointers to a command's words and to the nearness beside them. It
returns False if the batch has to be drawn first, and is then called again.
"""

from typing import NamedTuple

import numpy as np

from psxr.gpu import corners, packets, state, textures
from psxr.gpu.state import BLEND_SHIFT, Chip, Primitive
from psxr.jit import inline, int64, subroutine
from psxr.jit.pointers import Pointer, advance, copy_record, pointer
from psxr.jit.simd import lowest_bit, where

_COLOR = 0xFFFFFF
_NEUTRAL = 0x808080  # Modulating by this, undithered, leaves a texel as it is.
_UV_SHIFT, _FOG_SHIFT = 24, 40  # Within a corner's attributes.
_BLEND_MODE = 3 << BLEND_SHIFT
_ADDS_TEXTURE = (
    state.TEXTURED | state.MIXES | state.BLENDED | packets.Blend.ADD.value << BLEND_SHIFT
)
_MODULATED = packets.POLYGON | packets.GOURAUD | packets.TEXTURED
_SIDES = np.array([0, 1, 8, 16])

Four = tuple[int, int, int, int]


class _Polygon(NamedTuple):
    """A triangle repeats its last corner."""

    corners: Four
    attributes: Four
    triangles: int


@inline
def _style(chip: Chip, opcode: int, dithers: bool) -> int:
    mode = chip.registers.draw_mode
    style: int = where(opcode & packets.BLENDED != 0, state.BLENDED | mode & _BLEND_MODE, 0)
    style |= int64(chip.registers.mask_mode) << state.MASK_SHIFT
    style |= state.MIXES * (style != 0)
    return style | state.DITHERED * (dithers and bool(mode & packets.DITHER))


@inline
def _is_raw(opcode: int) -> bool:
    return opcode & (packets.TEXTURED | packets.RAW) == packets.TEXTURED | packets.RAW


@inline
def _role(chip: Chip, nearness: Pointer) -> int:
    role: int = packets.NEW_FACE if chip.visibility == state.BY_ORDER else nearness[0]
    return role


@inline
def _commit(chip: Chip, count: int) -> None:
    chip.last_pass = chip.queued
    chip.queued += count
    if chip.queued >= state.BATCH_PRIMITIVES:
        chip.registers.accepting = False


@subroutine
def _bind(chip: Chip, palette: int, region: int) -> bool:
    """Put the current page in `chip.bound`. Return False if the batch has to be drawn first."""
    bound, registers = chip.bound, chip.registers
    slot = textures.find(chip, registers.draw_mode, palette, region)
    if slot == textures.NOT_READY:
        return False
    texture = pointer(chip.textures)[slot]
    stored = texture.width - 1 | texture.height - 1 << 8
    corner = registers.window_bits & stored
    bound.texels.first = texture.first_texel + (corner & 255) + (corner >> 8) * texture.width
    bound.texels.uv_mask = stored & ~registers.window_mask
    bound.texels.width_log2 = lowest_bit(texture.width)
    bound.expanded, bound.holes = texture.expanded, texture.holes
    return True


@inline
def _texture_style(chip: Chip, region: int) -> int:
    return state.TEXTURED | (state.HAS_HOLES if textures.has_holes(chip.bound.holes, region) else 0)


@inline
def _bind_for_polygon(chip: Chip, opcode: int, words: Pointer, region: int) -> bool:
    bound, registers = chip.bound, chip.registers
    page, palette = words[2 + _corner_words(opcode)] >> 16, words[2] >> 16
    request = (opcode & ~packets.QUAD) << 32 | page << 16 | palette
    if request == bound.request and not region & ~bound.expanded:
        return True
    page_bits = textures.PAGE_BITS | _BLEND_MODE
    registers.draw_mode = registers.draw_mode & ~page_bits | page & page_bits
    bound.request, bound.style = request, _style(chip, opcode, not _is_raw(opcode))
    return _bind(chip, palette, region)


@inline
def _corner_words(opcode: int) -> int:
    return 1 + (opcode & packets.GOURAUD != 0) + (opcode & packets.TEXTURED != 0)


@inline
def _read_corner(opcode: int, words: Pointer, at: int, offset: int) -> tuple[int, int]:
    """The position and attributes of the corner that is `at` words after the first."""
    color = words[where(opcode & packets.GOURAUD != 0, at, 0)] & _COLOR
    uv = words[at + 1 + (opcode & packets.TEXTURED != 0)] & 0xFFFF  # Unused if untextured.
    color = where(_is_raw(opcode), _NEUTRAL, color)
    return corners.from_word(words[at + 1], offset), color | uv << _UV_SHIFT


@inline
def _read_polygon(opcode: int, words: Pointer, offset: int) -> _Polygon:
    stride, triangles = _corner_words(opcode), 1 + (opcode & packets.QUAD != 0)
    p0, a0 = _read_corner(opcode, words, 0, offset)
    p1, a1 = _read_corner(opcode, words, stride, offset)
    p2, a2 = _read_corner(opcode, words, 2 * stride, offset)
    p3, a3 = _read_corner(opcode, words, (triangles + 1) * stride, offset)
    return _Polygon((p0, p1, p2, p3), (a0, a1, a2, a3), triangles)


@inline
def _set_triangle(primitive: Primitive, polygon: _Polygon, first: int, style: int) -> None:
    for i in range(3):
        pointer(primitive.corners)[i] = polygon.corners[first + i]
        pointer(primitive.attributes)[i] = polygon.attributes[first + i]
    primitive.style, primitive.next_pass = style, 0


@inline
def _fuse_fog(chip: Chip, polygon: _Polygon, style: int) -> bool:
    """Fold an additive textured polygon into an opaque plain one just before it, if they match."""
    base = advance(pointer(chip.primitives), chip.last_pass)
    first, last = base[0], base[polygon.triangles - 1]
    a, b, c, d = polygon.corners
    if first.style & ~state.LATER_PASS != style & state.DITHERED:
        return False
    drawn = pointer(first.corners)
    if (drawn[0] != a) | (drawn[1] != b) | (drawn[2] != c) | (pointer(last.corners)[2] != d):
        return False
    if corners.twice_area(b, c, a) * corners.twice_area(b, c, d) > 0:
        return False  # The halves of a folded quad overlap, so the order of all four shows.
    for triangle in range(polygon.triangles):
        attributes = pointer(base[triangle].attributes)
        for i in range(3):
            attributes[i] = attributes[i] << _FOG_SHIFT | polygon.attributes[triangle + i]
        base[triangle].style |= state.TEXTURED | state.FOGGED
        copy_record(base[triangle].texels, chip.bound.texels)
    return True


@inline
def _record_depth(chip: Chip, opcode: int, nearness: Pointer, follows: bool) -> None:
    """Give the polygon being queued its nearness, and link it to the pass that it follows."""
    triangles = 1 + (opcode & packets.QUAD != 0)
    for triangle in range(triangles):
        primitive = pointer(chip.primitives)[chip.queued + triangle]
        for i in range(3):
            pointer(primitive.nearness)[i] = nearness[1 + triangle + i]
        if follows:
            pointer(chip.primitives)[chip.last_pass + triangle].next_pass = triangles
            primitive.style |= state.LATER_PASS
        elif nearness[0] == packets.UNTESTED:
            primitive.style |= state.UNTESTED


@inline
def _is_box(chip: Chip, polygon: _Polygon, nearness: Pointer) -> bool:
    """Whether a flat quad, such as a particle, can be drawn sooner as one rectangle."""
    a, b, c, d = polygon.corners
    (x0, y0), (x1, y1), (x2, y2) = corners.unpack(a), corners.unpack(b), corners.unpack(c)
    upright = (y0 == y1) & (x0 == x2) | (x0 == x1) & (y0 == y2)
    fits = (abs(x2 - x1) <= packets.MAX_EXTENT_X) & (abs(y2 - y1) <= packets.MAX_EXTENT_Y)
    if not (upright & fits & (a + d == b + c) & (polygon.triangles == 2)):
        return False
    by_order = chip.visibility == state.BY_ORDER
    return bool(by_order or nearness[1] == nearness[2] == nearness[3] == nearness[4])


@inline
def _split_box(chip: Chip) -> None:
    """If the last quad became a rectangle, restore its triangles for another pass to share."""
    last = pointer(chip.primitives)[chip.last_pass]
    if last.style & state.RECTANGLE:
        last.style &= ~state.RECTANGLE
        chip.queued += 1


@inline
def _queue_polygon(chip: Chip, opcode: int, words: Pointer, nearness: Pointer) -> bool:
    registers = chip.registers
    polygon = _read_polygon(opcode, words, registers.offset)
    follows = _role(chip, nearness) == packets.NEXT_PASS and chip.passes_left > 0
    if follows:
        _split_box(chip)
    alike = chip.queued - chip.last_pass == polygon.triangles
    follows &= alike
    if not (registers.accepting or follows):
        return False

    out = advance(pointer(chip.primitives), chip.queued)
    shaded = opcode & (packets.GOURAUD | packets.TEXTURED) != 0
    if opcode & packets.TEXTURED:
        region = 0
        for attributes in polygon.attributes:
            region |= textures.cell(attributes >> _UV_SHIFT)
        region = textures.through_window(chip, region)
        if not _bind_for_polygon(chip, opcode, words, region):
            return False
        style = chip.bound.style | _texture_style(chip, region)
    else:
        style = _style(chip, opcode, shaded)

    chip.passes_left = (chip.passes_left if follows else state.MAX_PASSES) - 1
    adds_texture = style & ~(state.DITHERED | state.HAS_HOLES) == _ADDS_TEXTURE
    may_fuse = adds_texture and alike and (follows or chip.visibility == state.BY_ORDER)
    if may_fuse and _fuse_fog(chip, polygon, style):
        return True
    _set_triangle(out[0], polygon, 0, style)
    copy_record(out[0].texels, chip.bound.texels)
    if polygon.triangles == 2:
        _set_triangle(out[1], polygon, 1, style)
        copy_record(out[1].texels, chip.bound.texels)
    if chip.visibility != state.BY_ORDER:
        _record_depth(chip, opcode, nearness, follows)
    if not shaded and not follows and _is_box(chip, polygon, nearness):
        out[0].style |= state.RECTANGLE
        _commit(chip, 1)
    else:
        _commit(chip, polygon.triangles)
    return True


@inline
def queue_polygon(chip: Chip, words: Pointer, nearness: Pointer) -> bool:
    opcode = words[0] >> 24
    blended, kind = opcode & packets.BLENDED, opcode & ~packets.BLENDED
    # The commonest layouts get copies of their own, in which LLVM knows where each word is.
    if kind == _MODULATED:
        return _queue_polygon(chip, _MODULATED | blended, words, nearness)
    if kind == _MODULATED | packets.QUAD:
        return _queue_polygon(chip, _MODULATED | packets.QUAD | blended, words, nearness)
    return _queue_polygon(chip, opcode, words, nearness)


@inline
def _sprite_ends(start: int, length: int, flipped: int) -> tuple[int, int]:
    """The texel coordinates that bound one side of a sprite."""
    end = start + (length - 1) * (-1 if flipped else 1)
    return (start, end) if 0 <= end < 256 else (0, 255)


@subroutine
def queue_rectangle(chip: Chip, words: Pointer, nearness: Pointer) -> bool:
    registers, opcode = chip.registers, words[0] >> 24
    if not registers.accepting:
        return False
    corner, attributes = _read_corner(opcode, words, 0, registers.offset)
    width = height = pointer(_SIDES)[(opcode & packets.FIXED_SIZE) >> 3]
    if width == 0:
        size = words[3 if opcode & packets.TEXTURED else 2]
        width, height = size & 0x3FF, size >> 16 & 0x1FF

    out, mode = pointer(chip.primitives)[chip.queued], registers.draw_mode
    style = _style(chip, opcode, False) | state.RECTANGLE
    if opcode & packets.TEXTURED:
        if mode & packets.FLIP_X:
            attributes |= 1 << _UV_SHIFT  # The console starts a mirrored row at an odd texel.
        uv = attributes >> _UV_SHIFT
        u0, u1 = _sprite_ends(uv & 255, width, mode & packets.FLIP_X)
        v0, v1 = _sprite_ends(uv >> 8, height, mode & packets.FLIP_Y)
        region = textures.cell(u0 | v0 << 8) | textures.cell(u1 | v1 << 8)
        region = textures.through_window(chip, region)
        if not _bind(chip, words[2] >> 16, region):
            return False
        copy_record(out.texels, chip.bound.texels)
        style |= _texture_style(chip, region) | mode & state.FLIPS
    if chip.visibility != state.BY_ORDER:
        for i in range(3):
            pointer(out.nearness)[i] = nearness[1]
        style |= state.UNTESTED if nearness[0] == packets.UNTESTED else 0
    points = pointer(out.corners)
    points[0], points[1], points[2] = corner, corner, corner + corners.pack(width, height)
    pointer(out.attributes)[0] = attributes
    out.style, out.next_pass, chip.passes_left = style, 0, 0
    _commit(chip, 1)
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
            pointer(out.attributes)[end] = words[at if stride == 2 else 0] & _COLOR
        out.style = _style(chip, opcode, True) | state.LINE | state.UNTESTED
        out.next_pass = chip.passes_left = 0
        _commit(chip, 1)
        chip.segments_done += 1
    chip.segments_done = 0
    return True
