"""Depths for the depth buffer."""

from psxr.fixed import subtract
from psxr.gpu.packets import MAX_NEARNESS
from psxr.jit import inline, subroutine
from psxr.pipeline.records import Floats, Record, float_cross
from psxr.pipeline.texels import Four
from psxr.pipeline.vertex import Corners, depth_range, position
from psxr.pipeline.view import NEAR_Q12

BEHIND_EVERYTHING = 1

# How far a corner's depth may be moved, in widths of a pixel: past its face's own, and at all.
_OVERSHOOT_PX, _MOST_PX = 2, 8


@inline
def nearness(view: Record, depth_q12: float) -> int:
    """A measure that is linear on the screen, and larger for what is nearer."""
    depth_q12 = max(depth_q12, NEAR_Q12)
    measure = (
        MAX_NEARNESS - depth_q12 if view.ortho_scale_q16 else MAX_NEARNESS * NEAR_Q12 / depth_q12
    )
    return max(int(measure), BEHIND_EVERYTHING + 1)


@inline
def face_normal(corners: Corners) -> Floats:
    """Out of the front of an unmirrored face. Crossing the diagonals also suits a bent quad."""
    a, b, c, d = corners
    normal: Floats = float_cross(
        subtract(position(b), position(c)), subtract(position(d), position(a))
    )
    return normal


@inline
def _depth_at_pixel(view: Record, vertex: Record, normal: Floats, limits: tuple[int, int]) -> float:
    right = (vertex.sx - view.axis_x) * view.pixel_width
    down = (vertex.sy - view.axis_y) * view.pixel_height
    spread, slope = 1.0, normal[2]
    if not view.ortho_scale_q16:
        spread, slope = vertex.z, normal[0] * right + normal[1] * down + normal[2]
    miss = normal[0] * (right * spread - vertex.x) + normal[1] * (down * spread - vertex.y)
    pixel = spread * view.pixel_height * view.snap_px
    nearest = max(limits[0] - _OVERSHOOT_PX * pixel, vertex.z - _MOST_PX * pixel)
    farthest = min(limits[1] + _OVERSHOOT_PX * pixel, vertex.z + _MOST_PX * pixel)
    return float(min(max(vertex.z - miss / (slope + 1e-30), nearest), farthest))


@subroutine
def corner_nearness(view: Record, corners: Corners, bias_q12: int) -> Four:
    """Where the face's plane lies behind the pixels that its corners have snapped to.

    With the corners' own depths, snapping would tilt each face a little differently, and a sign
    would fight with the wall that it hangs on.
    """
    a, b, c, d = corners
    normal, limits = face_normal(corners), depth_range(corners)
    return (
        nearness(view, _depth_at_pixel(view, a, normal, limits) + bias_q12),
        nearness(view, _depth_at_pixel(view, b, normal, limits) + bias_q12),
        nearness(view, _depth_at_pixel(view, c, normal, limits) + bias_q12),
        nearness(view, _depth_at_pixel(view, d, normal, limits) + bias_q12),
    )
