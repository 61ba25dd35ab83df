"""The GTE's lighting and depth cueing, as with sf=1. Only kernels can call them."""

from psxr.fixed import Matrix, Vector, clamp, dot
from psxr.gte.registers import to_ir
from psxr.jit import inline


@inline
def cue_channel(color_q16: int, far_q4: int, t_q12: int) -> int:
    """Move one channel towards the far color, and return it in 8 bits.

    NCDS does this to color * intensity << 4, without first rounding the lit color.
    """
    gap_q4 = to_ir(((far_q4 << 12) - color_q16) >> 12)
    return clamp((color_q16 + gap_q4 * t_q12) >> 16, 0, 255)


@inline
def depth_cue(color: Vector, far: Vector, t_q12: int) -> Vector:
    """Mix two 8-bit colors as DPCS does: `color` at t = 0, and `far` at t = 4096."""
    return (
        cue_channel(color[0] << 16, far[0] << 4, t_q12),
        cue_channel(color[1] << 16, far[1] << 4, t_q12),
        cue_channel(color[2] << 16, far[2] << 4, t_q12),
    )


@inline
def _gather(row_q12: Vector, vector_q12: Vector, base_q12: int) -> int:
    return max(to_ir((dot(row_q12, vector_q12) >> 12) + base_q12), 0)


@inline
def light(light_matrix: Matrix, color_matrix: Matrix, ambient: Vector, normal: Vector) -> Vector:
    """Return the red, green and blue light that falls on a normal. Everything is 4.12.

    Each row of `light_matrix` points towards a light, and each column of `color_matrix` is that
    light's color. A light behind the surface adds nothing (lm=1).
    """
    facing = (
        _gather(light_matrix[0], normal, 0),
        _gather(light_matrix[1], normal, 0),
        _gather(light_matrix[2], normal, 0),
    )
    return (
        _gather(color_matrix[0], facing, ambient[0]),
        _gather(color_matrix[1], facing, ambient[1]),
        _gather(color_matrix[2], facing, ambient[2]),
    )


@inline
def shade(color: Vector, intensity: Vector) -> Vector:
    """Scale an 8-bit color by the result of `light`, as NCCS does."""
    return (
        min(color[0] * intensity[0] >> 12, 255),
        min(color[1] * intensity[1] >> 12, 255),
        min(color[2] * intensity[2] >> 12, 255),
    )
