"""Queue the triangles, rectangles and lines that drawing commands describe.

Each `queue_` function takes a pointer to a command's words. It returns False if the batch has to be
drawn first, and is then called again.
"""

from typing import NamedTuple

import numpy as np

from psxr.gpu import corners, packets, state, textures, tiles
from psxr.gpu.state import BLEND_SHIFT, Chip, Primitive
from psxr.jit import inline, int64, subroutine
from psxr.jit.pointers import Pointer, advance, copy_record, load, pointer, store
from psxr.jit.scalars import lowest_bit
from psxr.jit.shuffles import lanes, union
from psxr.jit.simd import I32X4, I64X4, Vector, convert, splat, where

_COLOR = 0xFFFFFF
_NEUTRAL = 0x808080  # Modulating by this, undithered, leaves a texel as it is.
_UV_SHIFT, _FOG_SHIFT = 24, 40  # Within a corner's attributes.
_BLEND_MODE = 3 << BLEND_SHIFT
_ADDS_TEXTURE = (
    state.TEXTURED | state.MIXES | state.BLENDED | packets.Blend.ADD.value << BLEND_SHIFT
)
_SHADED = packets.POLYGON | packets.GOURAUD
_MODULATED = _SHADED | packets.TEXTURED
_FREE_BITS = packets.QUAD | packets.BLENDED
_ROLE = -packets.LINK_WORDS - packets.DEPTH_WORDS  # From the first word of a command.
_NEARNESS = _ROLE + 1
_SIDES = np.array([0, 1, 8, 16])


class _Polygon(NamedTuple):
    """A lane for each corner. A triangle repeats its last."""

    corners: Vector
    colors: Vector
    uvs: Vector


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
def _role(chip: Chip, words: Pointer) -> int:
    role: int = packets.NEW_FACE if chip.visibility == state.BY_ORDER else words[_ROLE]
    return role


@inline
def _commit(chip: Chip) -> None:
    chip.queued += 1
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
def _last_corner(opcode: int) -> int:
    return 2 + (opcode & packets.QUAD != 0)


@inline
def _of_corners(opcode: int, words: Pointer) -> Vector:
    """The first word, and the same word of each other corner."""
    stride, last = _corner_words(opcode), _last_corner(opcode)
    return lanes(I32X4, (words[0], words[stride], words[2 * stride], words[last * stride]))


@inline
def _read_polygon(opcode: int, words: Pointer, offset: int) -> _Polygon:
    colors, uvs = splat(I32X4, words[0]), splat(I32X4, 0)
    if _is_raw(opcode):
        colors = splat(I32X4, _NEUTRAL)
    elif opcode & packets.GOURAUD:
        colors = _of_corners(opcode, words)
    if opcode & packets.TEXTURED:
        uvs = _of_corners(opcode, advance(words, 2))
    points = corners.from_word(_of_corners(opcode, advance(words, 1)), offset)
    return _Polygon(points, colors & _COLOR, uvs)


@inline
def _attributes(polygon: _Polygon) -> Vector:
    return convert(I64X4, polygon.colors) | convert(I64X4, polygon.uvs & 0xFFFF) << _UV_SHIFT


@inline
def _fuse_fog(chip: Chip, base: Primitive, polygon: _Polygon, style: int) -> bool:
    """Fold an additive textured polygon into an opaque plain one just before it, if they match."""
    if base.style & ~state.LATER_PASS != style & (state.DITHERED | state.QUAD):
        return False
    if union(load(I32X4, pointer(base.corners), 0) ^ polygon.corners):
        return False
    points, attributes = pointer(base.corners), pointer(base.attributes)
    a, b, c, d = points[0], points[1], points[2], points[3]
    if corners.twice_area(b, c, a) * corners.twice_area(b, c, d) > 0:
        return False  # The halves of a folded quad overlap, so the order of all four shows.
    store(attributes, 0, load(I64X4, attributes, 0) << _FOG_SHIFT | _attributes(polygon))
    base.style |= state.TEXTURED | state.FOGGED
    copy_record(base.texels, chip.bound.texels)
    return True


@inline
def _record_depth(chip: Chip, words: Pointer, follows: bool) -> int:
    """Keep the nearness of the polygon being queued. Return what that adds to its style."""
    store(pointer(chip.nearness), 4 * chip.queued, load(I32X4, words, _NEARNESS))
    if not follows:
        return state.UNTESTED if words[_ROLE] == packets.UNTESTED else 0
    before = pointer(chip.primitives)[chip.queued - 1]
    before.style = before.style & ~state.RECTANGLE | state.HAS_NEXT_PASS
    return int(state.LATER_PASS | before.style & state.UNTESTED)


@inline
def _is_box(chip: Chip, points: Vector, words: Pointer) -> bool:
    """Whether a flat quad, such as a particle, can be drawn sooner as one rectangle."""
    a, b, c, d = points[0], points[1], points[2], points[3]
    (x0, y0), (x1, y1), (x2, y2) = corners.unpack(a), corners.unpack(b), corners.unpack(c)
    upright = (y0 == y1) & (x0 == x2) | (x0 == x1) & (y0 == y2)
    fits = (abs(x2 - x1) <= packets.MAX_EXTENT_X) & (abs(y2 - y1) <= packets.MAX_EXTENT_Y)
    if not (upright & fits & (a + d == b + c)):
        return False
    if chip.visibility == state.BY_ORDER:
        return True
    return not union(load(I32X4, words, _NEARNESS) ^ words[_NEARNESS])


@inline
def _queue_polygon(chip: Chip, opcode: int, words: Pointer) -> bool:
    registers, primitives = chip.registers, pointer(chip.primitives)
    polygon = _read_polygon(opcode, words, registers.offset)
    quad = state.QUAD * (opcode & packets.QUAD != 0)
    follows = (
        _role(chip, words) == packets.NEXT_PASS
        and chip.passes_left > 0
        and primitives[chip.queued - 1].style & state.QUAD == quad
    )
    if not (registers.accepting or follows):
        return False

    shaded = opcode & (packets.GOURAUD | packets.TEXTURED) != 0
    if opcode & packets.TEXTURED:
        region = textures.through_window(chip, textures.cells(polygon.uvs))
        if not _bind_for_polygon(chip, opcode, words, region):
            return False
        style = chip.bound.style | _texture_style(chip, region) | quad
    else:
        style = _style(chip, opcode, shaded) | quad

    chip.passes_left = (chip.passes_left if follows else state.MAX_PASSES) - 1
    adds_texture = style & ~(state.DITHERED | state.HAS_HOLES | state.QUAD) == _ADDS_TEXTURE
    may_fuse = adds_texture and (follows or (chip.visibility == state.BY_ORDER and chip.queued > 0))
    if may_fuse and _fuse_fog(chip, primitives[chip.queued - 1], polygon, style):
        return True
    out = primitives[chip.queued]
    store(pointer(out.corners), 0, polygon.corners)
    store(pointer(out.attributes), 0, _attributes(polygon))
    copy_record(out.texels, chip.bound.texels)
    if chip.visibility != state.BY_ORDER:
        style |= _record_depth(chip, words, follows)
    if quad and not shaded and not follows and _is_box(chip, polygon.corners, words):
        style |= state.RECTANGLE
    out.style = style
    tiles.fit(out, polygon.corners, pointer(chip.packed_area))
    _commit(chip)
    return True


@inline
def queue_polygon(chip: Chip, words: Pointer) -> bool:
    opcode = words[0] >> 24
    # The commonest layouts get copies of their own, in which LLVM knows where each word is.
    if opcode & ~_FREE_BITS == _MODULATED:
        return _queue_polygon(chip, _MODULATED | opcode & _FREE_BITS, words)
    if opcode & ~_FREE_BITS == _SHADED:
        return _queue_polygon(chip, _SHADED | opcode & _FREE_BITS, words)
    return _queue_polygon(chip, opcode, words)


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
    attributes = _NEUTRAL if _is_raw(opcode) else words[0] & _COLOR
    width = height = pointer(_SIDES)[(opcode & packets.FIXED_SIZE) >> 3]
    if width == 0:
        size = words[3 if opcode & packets.TEXTURED else 2]
        width, height = size & 0x3FF, size >> 16 & 0x1FF

    out, mode = pointer(chip.primitives)[chip.queued], registers.draw_mode
    style = _style(chip, opcode, False) | state.RECTANGLE
    if opcode & packets.TEXTURED:
        uv = words[2] & 0xFFFF
        if mode & packets.FLIP_X:
            uv |= 1  # The console starts a mirrored row at an odd texel.
        attributes |= uv << _UV_SHIFT
        u0, u1 = _sprite_ends(uv & 255, width, mode & packets.FLIP_X)
        v0, v1 = _sprite_ends(uv >> 8, height, mode & packets.FLIP_Y)
        region = textures.cell(u0 | v0 << 8) | textures.cell(u1 | v1 << 8)
        region = textures.through_window(chip, region)
        if not _bind(chip, words[2] >> 16, region):
            return False
        copy_record(out.texels, chip.bound.texels)
        style |= _texture_style(chip, region) | mode & state.FLIPS
    if chip.visibility != state.BY_ORDER:
        store(pointer(chip.nearness), 4 * chip.queued, splat(I32X4, words[_NEARNESS]))
        style |= state.UNTESTED if words[_ROLE] == packets.UNTESTED else 0
    points = pointer(out.corners)
    points[0], points[1], points[2] = corner, corner, corner + corners.pack(width, height)
    for i in range(3):
        pointer(out.attributes)[i] = attributes
    out.style, chip.passes_left = style, 0
    tiles.rule_out(out)
    _commit(chip)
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
        chip.passes_left = 0
        tiles.rule_out(out)
        _commit(chip)
        chip.segments_done += 1
    chip.segments_done = 0
    return True
