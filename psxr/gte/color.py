"""The GTE's lighting and depth cueing, as with sf=1. Only kernels can call them.

A color is a vector with red, green and blue in its first lanes, and a matrix is three such columns.
Lanes of 32 bits are enough for unit normals and 8-bit colors, under lights of strength 0 to 40.
"""

from psxr.fixed import dot
from psxr.gte.registers import to_ir
from psxr.jit import inline
from psxr.jit.simd import Number, Vector, largest, smallest

Columns = tuple[Vector, Vector, Vector]


@inline
def cue(color_q16: Number, far_q4: Number, t_q12: int) -> Number:
    """Move towards the far color, and return 8 bits a channel.

    NCDS does this to color * intensity << 4, without first rounding the lit color.
    """
    gap_q4 = to_ir(((far_q4 << 12) - color_q16) >> 12)
    return smallest(largest((color_q16 + gap_q4 * t_q12) >> 16, 0), 255)


@inline
def depth_cue(color: Number, far: Number, t_q12: int) -> Number:
    """Mix two 8-bit colors as DPCS does: `color` at t = 0, and `far` at t = 4096."""
    return cue(color << 16, far << 4, t_q12)


@inline
def _gather(matrix_q12: Columns, vector_q12: Vector, base_q12: Number) -> Vector:
    return largest(to_ir((dot(matrix_q12, vector_q12) >> 12) + base_q12), 0)


@inline
def light(light_matrix: Columns, color_matrix: Columns, ambient: Vector, normal: Vector) -> Vector:
    """Return the red, green and blue light that falls on a normal. Everything is 4.12.

    Each row of `light_matrix` points towards a light, and each column of `color_matrix` is that
    light's color. A light behind the surface adds nothing (lm=1).
    """
    return _gather(color_matrix, _gather(light_matrix, normal, 0), ambient)


@inline
def shade(color: Number, intensity: Number) -> Number:
    """Scale an 8-bit color by the result of `light`, as NCCS does."""
    return smallest(color * intensity >> 12, 255)
