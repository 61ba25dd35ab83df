"""Queue the triangles and quads that polygon commands describe, with a corner in each lane."""

from typing import NamedTuple

from psxr.gpu import binding, corners, packets, state, textures, tiles
from psxr.gpu.primitives import (
    BLEND_MODE,
    COLOR_BITS,
    FOG_SHIFT,
    NEARNESS,
    NEUTRAL,
    ROLE,
    UV_SHIFT,
    commit,
    is_raw,
    style_of,
)
from psxr.gpu.state import BLEND_SHIFT, Chip, Primitive
from psxr.gpu.textures import cell
from psxr.jit import inline, subroutine
from psxr.jit.pointers import Pointer, advance, copy_record, load, pointer, store
from psxr.jit.shuffles import lanes, union
from psxr.jit.simd import I32X4, I64X4, Vector, convert, splat

_ADDS_TEXTURE = (
    state.TEXTURED | state.MIXES | state.BLENDED | packets.Blend.ADD.value << BLEND_SHIFT
)
_SHADED = packets.POLYGON | packets.GOURAUD
_MODULATED = _SHADED | packets.TEXTURED
_FREE_BITS = packets.QUAD | packets.BLENDED


class _Polygon(NamedTuple):
    """A lane for each corner. A triangle repeats its last."""

    corners: Vector
    colors: Vector
    uvs: Vector


@inline
def _role(chip: Chip, words: Pointer) -> int:
    role: int = packets.NEW_FACE if chip.visibility == state.BY_ORDER else words[ROLE]
    return role


@inline
def _region(chip: Chip, uvs: Vector) -> int:
    corner_cells = cell(uvs[0]) | cell(uvs[1]) | cell(uvs[2]) | cell(uvs[3])
    return textures.through_window(chip, corner_cells)


@subroutine
def _bind_for_polygon(chip: Chip, opcode: int, uvs: Vector) -> bool:
    registers, page_bits = chip.registers, textures.PAGE_BITS | BLEND_MODE
    registers.draw_mode = registers.draw_mode & ~page_bits | uvs[1] >> 16 & page_bits
    if not binding.bind(chip, uvs[0] >> 16 & 0xFFFF, _region(chip, uvs)):
        return False
    chip.bound.style = style_of(chip, opcode, not is_raw(opcode)) | state.TEXTURED
    binding.share(chip, opcode, uvs)
    return True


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
    if is_raw(opcode):
        colors = splat(I32X4, NEUTRAL)
    elif opcode & packets.GOURAUD:
        colors = _of_corners(opcode, words)
    if opcode & packets.TEXTURED:
        uvs = _of_corners(opcode, advance(words, 2))
    points = corners.from_word(_of_corners(opcode, advance(words, 1)), offset)
    return _Polygon(points, colors & COLOR_BITS, uvs)


@inline
def _attributes(polygon: _Polygon) -> Vector:
    return convert(I64X4, polygon.colors) | convert(I64X4, polygon.uvs & 0xFFFF) << UV_SHIFT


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
    store(attributes, 0, load(I64X4, attributes, 0) << FOG_SHIFT | _attributes(polygon))
    base.style |= state.TEXTURED | state.FOGGED
    copy_record(base.texels, chip.bound.texels)
    return True


@inline
def _record_depth(chip: Chip, words: Pointer, follows: bool) -> int:
    """Keep the nearness of the polygon being queued. Return what that adds to its style."""
    store(pointer(chip.nearness), 4 * chip.queued, load(I32X4, words, NEARNESS))
    if not follows:
        return state.UNTESTED if words[ROLE] == packets.UNTESTED else 0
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
    return not union(load(I32X4, words, NEARNESS) ^ words[NEARNESS])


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
        kind, uvs = opcode & ~packets.QUAD, polygon.uvs
        if not (binding.is_shared(chip, kind, uvs) or _bind_for_polygon(chip, kind, uvs)):
            return False
        style = chip.bound.style | quad
        if chip.bound.holes:  # Otherwise the region is not worth finding.
            style |= binding.holes_style(chip, _region(chip, uvs))
    else:
        style = style_of(chip, opcode, shaded) | quad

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
    commit(chip)
    return True


@inline
def queue_polygon(chip: Chip, words: Pointer) -> bool:
    """Return False if the batch has to be drawn first."""
    opcode = words[0] >> 24
    # The commonest layouts get copies of their own, in which LLVM knows where each word is.
    if opcode & ~_FREE_BITS == _MODULATED:
        return _queue_polygon(chip, _MODULATED | opcode & _FREE_BITS, words)
    if opcode & ~_FREE_BITS == _SHADED:
        return _queue_polygon(chip, _SHADED | opcode & _FREE_BITS, words)
    return _queue_polygon(chip, opcode, words)
