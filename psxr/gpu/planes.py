"""Colours and texture coordinates across a primitive, each a plane with 12 fraction bits.

Planes add, so several share one integer. At a pixel of the primitive none leaves its own bits.
"""

from typing import NamedTuple

from numba import uint16, uint32

from psxr.gpu import corners, packets, shapes, spans, state
from psxr.gpu.state import ROW_SHIFT, Chip, Primitive, Weights
from psxr.jit import inline, int64
from psxr.jit.pointers import Pointer, advance, as_bytes, load, pointer
from psxr.jit.scalars import bit_length, settled, veiled
from psxr.jit.shuffles import join
from psxr.jit.simd import I16, I32, Vector, convert, splat, where

COLOR, U, V, FOG = 0, 3, 4, 5  # Bytes of a corner's attributes.

_ONE_Q12 = 4096
# The excess makes a product with the reciprocal truncate just as the integer quotient does, for
# the numerators of up to 18 bits that a primitive can have.
_ONE_Q31 = (1 << 31) + 1
_CHANNEL_BITS = 20
_V_SHIFT = 32

Channels = tuple[Vector, Vector, Vector]


class Plane(NamedTuple):
    start: int
    across: int
    down: int


class Gradient(NamedTuple):
    """Red, green and blue in one plane, four bits up, and what each lane of a block adds."""

    plane: Plane
    ramps_q16: Channels


class Sampler(NamedTuple):
    """u, and v times the texture's width, in one plane."""

    plane: Plane
    texels: Pointer
    mask: int


@inline
def _reciprocal(divisor: int) -> tuple[int, int]:
    """A factor and a shift that divide by `divisor` and leave 12 fraction bits."""
    bits = bit_length(abs(divisor))
    return int((_ONE_Q31 << bits) / divisor), bits + 31 - 12


@inline
def set_weights(out: Weights, primitive: Primitive, half: int) -> None:
    """Weigh a half of a primitive that covers at least one pixel."""
    points = advance(pointer(primitive.corners), half)
    across, down, out.half = pointer(out.across), pointer(out.down), half
    x0, y0 = corners.unpack(points[0])
    x1, y1 = corners.unpack(points[1])
    x2, y2 = corners.unpack(points[2])
    if not primitive.style & (state.RECTANGLE | state.LINE):
        scale, out.shift = _reciprocal(corners.twice_area(points[0], points[1], points[2]))
        across[0], across[1] = (y2 - y0) * scale, (y0 - y1) * scale
        down[0], down[1] = (x0 - x2) * scale, (x1 - x0) * scale
        # The console measures from the leftmost corner, which shows in the rounding.
        out.anchor = where(x1 <= x0, where(x2 <= x1, 2, 1), where(x2 < x0, 2, 0))
        return
    across[0] = across[1] = down[0] = down[1] = out.shift = out.anchor = 0
    if primitive.style & state.LINE:
        out.anchor, steps = shapes.line_ends(primitive)
        if abs(x1 - x0) < steps:
            down[0], out.shift = _reciprocal(y1 - y0)
        elif steps:
            across[0], out.shift = _reciprocal(x1 - x0)


@inline
def _step(weights: Pointer, changes: tuple[int, int], shift: int) -> int:
    product: int = weights[0] * changes[0] + weights[1] * changes[1]
    return (product >> shift) - (product >> 63)  # Towards zero.


@inline
def _attributes(primitive: Primitive, weights: Weights) -> Pointer:
    return advance(pointer(primitive.attributes), weights.half)


@inline
def _anchor(primitive: Primitive, weights: Weights) -> int:
    return int(pointer(primitive.corners)[weights.half + weights.anchor])


@inline
def _attribute(primitive: Primitive, weights: Weights, attribute: int) -> Plane:
    """One attribute's plane, starting at the anchor."""
    values = advance(as_bytes(_attributes(primitive, weights)), attribute)
    changes = values[8] - values[0], values[16] - values[0]
    across = _step(pointer(weights.across), changes, weights.shift)
    down = _step(pointer(weights.down), changes, weights.shift)
    return Plane(values[8 * weights.anchor] * _ONE_Q12 + _ONE_Q12 // 2, across, down)


@inline
def _stack(low: Plane, high: Plane, shift: int) -> Plane:
    across, down = low.across + (high.across << shift), low.down + (high.down << shift)
    return Plane(low.start + (high.start << shift), across, down)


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
def gradient_of(primitive: Primitive, weights: Weights, first: int) -> Gradient:
    red, green = _attribute(primitive, weights, first), _attribute(primitive, weights, first + 1)
    blue = _attribute(primitive, weights, first + 2)
    plane = _stack(red, _stack(green, blue, _CHANNEL_BITS), _CHANNEL_BITS)
    plane = Plane(plane.start << 4, plane.across << 4, plane.down << 4)
    steps = spans.lane_numbers() << 4
    return Gradient(
        by_address(plane, _anchor(primitive, weights)),
        (steps * red.across, steps * green.across, steps * blue.across),
    )


@inline
def color_changes(primitive: Primitive, half: int) -> int:
    """The bits in which the colours of a half's corners differ."""
    values = advance(pointer(primitive.attributes), half)
    return int((values[0] ^ values[1] | values[0] ^ values[2]) & 0xFFFFFF)


@inline
def flat_gradient(primitive: Primitive, weights: Weights) -> Gradient:
    color, level = as_bytes(_attributes(primitive, weights)), splat(I32, 0)
    start = color[0] | color[1] << _CHANNEL_BITS | color[2] << 2 * _CHANNEL_BITS
    return Gradient(Plane(start << 16, 0, 0), (level, level, level))


@inline
def _ramp(ramp_q16: Vector, start_q16: int) -> Vector:
    # The four lowest bits belong to another channel, but a ramp has none there to carry them.
    return convert(I16, ramp_q16 + (start_q16 & 0xFFFFFF) >> 16)


@inline
def colors(gradient: Gradient, address: int) -> Channels:
    """The colours of a block whose first pixel is inside the primitive."""
    start, (red, green, blue) = value_at(gradient.plane, address), gradient.ramps_q16
    return (
        _ramp(red, start),
        _ramp(green, start >> _CHANNEL_BITS),
        _ramp(blue, start >> 2 * _CHANNEL_BITS),
    )


@inline
def sampler_of(chip: Chip, primitive: Primitive, weights: Weights) -> Sampler:
    u, v = _attribute(primitive, weights, U), _attribute(primitive, weights, V)
    if primitive.style & state.RECTANGLE:
        u = Plane(u.start, -_ONE_Q12 if primitive.style & packets.FLIP_X else _ONE_Q12, u.down)
        v = Plane(v.start, v.across, -_ONE_Q12 if primitive.style & packets.FLIP_Y else _ONE_Q12)
    shift, uv_mask = _V_SHIFT + (primitive.texels.width_log2 & 15), int64(primitive.texels.uv_mask)
    return Sampler(
        by_address(_stack(u, v, shift), _anchor(primitive, weights)),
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
