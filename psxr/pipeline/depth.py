"""Depths for the depth buffer.

Snapping would tilt each face a little differently, and a sign would fight with the wall that it
hangs on. So a corner gets the depth of its face's true plane at the pixel that it snapped to.
"""

from psxr.gpu.packets import MAX_NEARNESS
from psxr.jit import inline
from psxr.pipeline.records import Record
from psxr.pipeline.texels import Four
from psxr.pipeline.vertex import Corners
from psxr.pipeline.view import NEAR_Q12

BEHIND_EVERYTHING = 1

# How far that may move a corner, in widths of a pixel: past its face's own depths, and at all.
_OVERSHOOT_PX, _MOST_PX = 2, 8


@inline
def nearness(view: Record, depth_q12: int) -> int:
    """A measure that is linear on the screen, and larger for what is nearer."""
    depth_q12 = max(depth_q12, NEAR_Q12)
    if view.ortho_scale_q16:
        return max(MAX_NEARNESS - depth_q12, 0)
    return int(MAX_NEARNESS * NEAR_Q12 / depth_q12)


@inline
def measure_depth(view: Record, vertex: Record, bias_q12: int) -> None:
    """Note a projected vertex's nearness, and how far snapping moved it."""
    scale = 1.0 if view.ortho_scale_q16 else 1 / max(vertex.z, NEAR_Q12)
    vertex.nearness = nearness(view, vertex.z + bias_q12)
    vertex.snap_x = vertex.sx - view.axis_x - vertex.x * scale * (1 / view.pixel_width)
    vertex.snap_y = vertex.sy - view.axis_y - vertex.y * scale * (1 / view.pixel_height)


@inline
def _exact_step(start: Record, end: Record) -> tuple[float, float, float]:
    right = end.sx - start.sx - (end.snap_x - start.snap_x)
    return right, end.sy - start.sy - (end.snap_y - start.snap_y), end.nearness - start.nearness


@inline
def _at_pixel(vertex: Record, across: float, down: float, limit: int) -> int:
    change = int(across * vertex.snap_x + down * vertex.snap_y)
    moved: int = vertex.nearness + min(max(change, -limit), limit)
    return min(max(moved, BEHIND_EVERYTHING + 1), MAX_NEARNESS)


@inline
def corner_nearness(view: Record, corners: Corners) -> Four:
    a, b, c, d = corners
    (x0, y0, rise0), (x1, y1, rise1) = _exact_step(a, d), _exact_step(b, c)  # The diagonals.
    area = x0 * y1 - x1 * y0
    scale = area / (area * area + 1e-6)  # 1 / area, but a face seen edge on has no slope to use.
    across, down = (rise0 * y1 - rise1 * y0) * scale, (rise1 * x0 - rise0 * x1) * scale
    least = min(a.nearness, b.nearness, c.nearness, d.nearness)
    spread = max(a.nearness, b.nearness, c.nearness, d.nearness) - least
    pixel = int(view.pixel_height * (1 if view.ortho_scale_q16 else least)) * view.snap_px
    limit = min(spread + _OVERSHOOT_PX * pixel, _MOST_PX * pixel)
    return (
        _at_pixel(a, across, down, limit),
        _at_pixel(b, across, down, limit),
        _at_pixel(c, across, down, limit),
        _at_pixel(d, across, down, limit),
    )
