"""Colours and texture coordinates across a primitive, each a plane with 12 fraction bits.

All are found at once, in the lanes of vectors. For shading, several then share one integer: planes
add, and at a pixel of the primitive none leaves its own bits.
"""

from typing import NamedTuple

from numba import int16, uint16, uint32

from psxr.gpu import corners, packets, shapes, spans, state
from psxr.gpu.state import ROW_SHIFT, Chip, Planes, Primitive
from psxr.jit import inline, int64
from psxr.jit.pointers import Pointer, advance, load, pointer, store
from psxr.jit.scalars import settled, veiled
from psxr.jit.shuffles import join
from psxr.jit.simd import F64, I16, I32, U8, Vector, convert, splat, where

COLOR, U, V, FOG = 0, 3, 4, 5  # Bytes of a corner's attributes, and lanes of their planes.

_ONE_Q12 = 4096
# This makes a product with a reciprocal truncate just as the integer quotient does, for the
# numerators of up to 18 bits that a primitive can have.
_EXCESS = 2.0**-28
_CHANNEL_BITS = 20
_V_SHIFT = 32

Channels = tuple[Vector, Vector, Vector]


class Plane(NamedTuple):
    start: int
    across: int
    down: int


class Gradient(NamedTuple):
    """Red, green and blue in one plane, and what each lane of a block adds."""

    plane_q16: Plane
    ramps_q16: Channels


class Sampler(NamedTuple):
    """u, and v times the texture's width, in one plane."""

    plane: Plane
    texels: Pointer
    mask: int


@inline
def _attributes(primitive: Primitive, corner: int) -> Vector:
    return convert(I32, load(U8, pointer(primitive.attributes), corner))


@inline
def _divided_q12(changes: Vector, divisor: int) -> Vector:
    return convert(I32, convert(F64, changes) * ((_ONE_Q12 + _EXCESS) / divisor))


@inline
def _triangle_steps(primitive: Primitive, half: int) -> tuple[int, Vector, Vector]:
    points, first = advance(pointer(primitive.corners), half), _attributes(primitive, half)
    x0, y0 = corners.unpack(points[0])
    x1, y1 = corners.unpack(points[1])
    x2, y2 = corners.unpack(points[2])
    to_second = _attributes(primitive, half + 1) - first
    to_third = _attributes(primitive, half + 2) - first
    area = corners.twice_area(points[0], points[1], points[2])
    # Told that these are narrow, LLVM multiplies eight lanes at a time.
    across = _divided_q12(to_second * int16(y2 - y0) - to_third * int16(y1 - y0), area)
    down = _divided_q12(to_third * int16(x1 - x0) - to_second * int16(x2 - x0), area)
    # The console measures from the leftmost corner, which shows in the rounding.
    return half + where(x1 <= x0, where(x2 <= x1, 2, 1), where(x2 < x0, 2, 0)), across, down


@inline
def _rectangle_steps(primitive: Primitive) -> tuple[int, Vector, Vector]:
    across = splat(I32, -_ONE_Q12 if primitive.style & packets.FLIP_X else _ONE_Q12)
    down = splat(I32, -_ONE_Q12 if primitive.style & packets.FLIP_Y else _ONE_Q12)
    lane, level = spans.lane_numbers(), splat(I32, 0)
    return 0, where(lane == U, across, level), where(lane == V, down, level)


@inline
def _line_steps(primitive: Primitive) -> tuple[int, Vector, Vector]:
    x0, y0 = corners.unpack(pointer(primitive.corners)[0])
    x1, y1 = corners.unpack(pointer(primitive.corners)[1])
    (first, steps), level = shapes.line_ends(primitive), splat(I32, 0)
    changes = _attributes(primitive, 1) - _attributes(primitive, 0)
    if abs(x1 - x0) < steps:
        return first, level, _divided_q12(changes, y1 - y0)
    return first, _divided_q12(changes, x1 - x0) if steps else level, level


@inline
def set_planes(out: Planes, primitive: Primitive, half: int) -> None:
    """Find the planes of a half of a primitive that covers at least one pixel."""
    if not primitive.style & (state.RECTANGLE | state.LINE):
        anchor, across, down = _triangle_steps(primitive, half)
    elif primitive.style & state.RECTANGLE:
        anchor, across, down = _rectangle_steps(primitive)
    else:
        anchor, across, down = _line_steps(primitive)
    out.anchor = pointer(primitive.corners)[anchor]
    store(pointer(out.start), 0, _attributes(primitive, anchor) * _ONE_Q12 | _ONE_Q12 // 2)
    store(pointer(out.across), 0, across)
    store(pointer(out.down), 0, down)


@inline
def color_changes(primitive: Primitive, half: int) -> int:
    """The bits in which the colours of a half's corners differ."""
    values = advance(pointer(primitive.attributes), half)
    return int((values[0] ^ values[1] | values[0] ^ values[2]) & 0xFFFFFF)


@inline
def by_address(plane: Plane, corner: int) -> Plane:
    """Make a plane that starts at `corner` ready for `value_at`. Its start may wrap."""
    x, y = corners.unpack(corner)
    start = plane.start - plane.across * x - plane.down * y
    return Plane(settled(start), plane.across, settled(plane.down - (plane.across << ROW_SHIFT)))


@inline
def value_at(plane: Plane, address: int) -> int:
    return plane.start + plane.across * address + plane.down * (address >> ROW_SHIFT)


@inline
def _plane(planes: Planes, attribute: int) -> Plane:
    start, across, down = pointer(planes.start), pointer(planes.across), pointer(planes.down)
    return Plane(start[attribute], across[attribute], down[attribute])


@inline
def _stack(low: Plane, high: Plane, shift: int) -> Plane:
    across, down = low.across + (high.across << shift), low.down + (high.down << shift)
    return Plane(low.start + (high.start << shift), across, down)


@inline
def gradient_of(planes: Planes, first: int, is_flat: bool) -> Gradient:
    green_and_blue = _stack(_plane(planes, first + 1), _plane(planes, first + 2), _CHANNEL_BITS)
    start, across, down = _stack(_plane(planes, first), green_and_blue, _CHANNEL_BITS)
    steps, slopes = spans.lane_numbers() << 4, load(I32, pointer(planes.across), 0)
    if is_flat:
        across, down, steps = 0, 0, splat(I32, 0)
    return Gradient(
        by_address(Plane(start << 4, across << 4, down << 4), planes.anchor),
        (steps * slopes[first], steps * slopes[first + 1], steps * slopes[first + 2]),
    )


@inline
def _ramp(ramp_q16: Vector, start_q16: int) -> Vector:
    # The four lowest bits belong to another channel, but a ramp has none there to carry them.
    return convert(I16, ramp_q16 + (start_q16 & 0xFFFFFF) >> 16)


@inline
def colors(gradient: Gradient, address: int) -> Channels:
    """The colours of a block whose first pixel is inside the primitive."""
    start, (red, green, blue) = value_at(gradient.plane_q16, address), gradient.ramps_q16
    return (
        _ramp(red, start),
        _ramp(green, start >> _CHANNEL_BITS),
        _ramp(blue, start >> 2 * _CHANNEL_BITS),
    )


@inline
def sampler_of(chip: Chip, primitive: Primitive, planes: Planes) -> Sampler:
    shift, uv_mask = _V_SHIFT + (primitive.texels.width_log2 & 15), int64(primitive.texels.uv_mask)
    return Sampler(
        by_address(_stack(_plane(planes, U), _plane(planes, V), shift), planes.anchor),
        advance(pointer(chip.texels), primitive.texels.first),
        uv_mask & 255 | uv_mask >> 8 << shift,
    )


@inline
def _four_texels(sampler: Sampler, uv: int) -> tuple[int, int]:
    """Texels side by side in an integer, and the `uv` that follows them."""
    texels = 0
    for i in range(4):
        whole = uv >> 12 & sampler.mask
        # Kept apart from the rest, the cut to 32 bits becomes a free part of the load.
        index = int64(veiled(uint32(veiled(whole | whole >> _V_SHIFT))))
        texels |= int64(load(uint16, sampler.texels, index)) << 16 * i
        uv += sampler.plane.across
    return texels, uv


@inline
def sample(sampler: Sampler, address: int) -> Vector:
    """The texels of a block. Scalar registers find them, since shading keeps the vectors busy."""
    low, uv = _four_texels(sampler, value_at(sampler.plane, address))
    high, _ = _four_texels(sampler, uv)
    return join(I16, low, high)
