"""Colours and texture coordinates across a primitive, each a plane with 12 fraction bits."""

from typing import NamedTuple

from numba import int16

from psxr.gpu import corners, packets, spans, state
from psxr.gpu.state import LANES, ROW_SHIFT, Chip, Primitive
from psxr.jit import inline, int64
from psxr.jit.pointers import Pointer, advance, as_bytes, load, pointer
from psxr.jit.simd import F64, I16, I32, U8, Vector, convert, lane, settled, splat, where, with_lane

COLOR, U, V, FOG = 0, 3, 4, 5  # Lanes of the attributes.

# The excess makes a product with the reciprocal truncate just as the integer quotient does.
_ONE_Q12 = 4096 + 2.0**-28
_HALF_Q12 = 2048
# In a sampler's integers u's whole part starts at bit 12. Adding them to themselves shifted up
# puts it beside v's, where together they are a texel's index.
_INDEX_SHIFT = 47
_V_SHIFT = _INDEX_SHIFT - 12


class Planes(NamedTuple):
    """All eight attributes at one pixel, and their steps to the right and down."""

    x: int
    y: int
    start_q12: Vector
    across_q12: Vector
    down_q12: Vector


class Sampler(NamedTuple):
    """u and v in one integer, v times the texture's width: at VRAM (0, 0), and its two steps."""

    texel_bytes: Pointer
    mask: int
    origin: int
    across: int
    down: int


@inline
def _attributes(primitive: Primitive, corner: int) -> Vector:
    return convert(I32, load(U8, pointer(primitive.attributes), corner))


@inline
def _triangle_steps(primitive: Primitive) -> tuple[int, Vector, Vector]:
    points = pointer(primitive.corners)
    x0, y0 = corners.unpack(points[0])
    x1, y1 = corners.unpack(points[1])
    x2, y2 = corners.unpack(points[2])
    first = _attributes(primitive, 0)
    to_second = _attributes(primitive, 1) - first
    to_third = _attributes(primitive, 2) - first
    scale = _ONE_Q12 / corners.twice_area(points[0], points[1], points[2])
    across = convert(F64, to_second * (y2 - y0) - to_third * (y1 - y0)) * scale
    down = convert(F64, to_third * (x1 - x0) - to_second * (x2 - x0)) * scale
    # The console measures from the leftmost corner, which shows in the rounding.
    leftmost = where(x1 <= x0, where(x2 <= x1, 2, 1), where(x2 < x0, 2, 0))
    return leftmost, convert(I32, across), convert(I32, down)


@inline
def _rectangle_steps(primitive: Primitive) -> tuple[int, Vector, Vector]:
    across = with_lane(splat(I32, 0), U, where(primitive.style & packets.FLIP_X != 0, -4096, 4096))
    down = with_lane(splat(I32, 0), V, where(primitive.style & packets.FLIP_Y != 0, -4096, 4096))
    return 0, across, down


@inline
def _line_steps(primitive: Primitive) -> tuple[int, Vector, Vector]:
    first, steps = spans.line_ends(primitive)
    x0, y0 = corners.unpack(pointer(primitive.corners)[first])
    x1, y1 = corners.unpack(pointer(primitive.corners)[1 - first])
    change = _attributes(primitive, 1 - first) - _attributes(primitive, first)
    step = convert(I32, convert(F64, change) * (_ONE_Q12 / max(steps, 1)))
    if x1 - x0 == steps:
        return first, step, splat(I32, 0)
    return first, splat(I32, 0), step * (1 if y1 > y0 else -1)


@inline
def planes_of(primitive: Primitive) -> Planes:
    """The planes of a primitive that covers at least one pixel."""
    if not primitive.style & (state.RECTANGLE | state.LINE):
        anchor, across, down = _triangle_steps(primitive)
    elif primitive.style & state.RECTANGLE:
        anchor, across, down = _rectangle_steps(primitive)
    else:
        anchor, across, down = _line_steps(primitive)
    x, y = corners.unpack(pointer(primitive.corners)[anchor])
    return Planes(x, y, (_attributes(primitive, anchor) << 12) + _HALF_Q12, across, down)


@inline
def _joined_uv(attributes: Vector, width_log2: int) -> int:
    return int64(lane(attributes, U)) + (int64(lane(attributes, V)) << _V_SHIFT + width_log2)


@inline
def sampler_of(chip: Chip, primitive: Primitive, planes: Planes) -> Sampler:
    width_log2, uv_mask = primitive.width_log2 & 15, int64(primitive.uv_mask)
    across = _joined_uv(planes.across_q12, width_log2)
    down = _joined_uv(planes.down_q12, width_log2)
    origin = _joined_uv(planes.start_q12, width_log2) - across * planes.x - down * planes.y
    mask = (uv_mask & 255) << 12 | uv_mask >> 8 << _INDEX_SHIFT + width_log2
    texel_bytes = as_bytes(advance(pointer(chip.texels), primitive.first_texel))
    return Sampler(
        texel_bytes, mask, settled(origin), across, settled(down - (across << ROW_SHIFT))
    )


@inline
def sample(sampler: Sampler, address: int) -> Vector:
    """The texels of a block. Scalar registers find them sooner than vectors do."""
    uv = sampler.origin + sampler.across * address + sampler.down * (address >> ROW_SHIFT)
    texels = splat(I16, 0)
    for i in range(LANES):
        whole = uv & sampler.mask
        offset = (whole | whole << _V_SHIFT) >> _INDEX_SHIFT - 1
        texels = with_lane(texels, i, load(int16, sampler.texel_bytes, offset))
        uv += sampler.across
    return texels
