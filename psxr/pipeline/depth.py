"""Depths for the depth buffer.

Snapping tilts each face a little differently, so a sign would fight with the wall that it hangs on.
Such faces take the depth of their true plane at the pixels that their corners snapped to. Other
faces must not: where two meet, the hidden one would show along the seam.
"""

from psxr.gpu.packets import MAX_NEARNESS
from psxr.jit import inline, subroutine
from psxr.jit.shuffles import each, lanes
from psxr.jit.simd import I32X4
from psxr.pipeline.layering import Layering
from psxr.pipeline.records import Record
from psxr.pipeline.vertex import Corners, Four
from psxr.pipeline.view import NEAR_Q12

BEHIND_EVERYTHING = 1

Pair = tuple[float, float]

# How far that may move a corner, in widths of a pixel: past its face's own depths, and at all.
_OVERSHOOT_PX, _MOST_PX = 2, 8


@inline
def nearness(view: Record, depth_q12: int) -> int:
    """A measure that is linear on the screen, and larger for what is nearer."""
    depth_q12 = max(depth_q12, NEAR_Q12)
    if view.ortho_scale_q16:
        return max(MAX_NEARNESS - depth_q12, BEHIND_EVERYTHING + 1)
    return max(int(MAX_NEARNESS * NEAR_Q12 / depth_q12), BEHIND_EVERYTHING + 1)


@inline
def _snap_px(view: Record, vertex: Record) -> tuple[float, float]:
    """How far snapping moved a vertex, right and down."""
    scale = 1.0 if view.ortho_scale_q16 else 1 / vertex.z
    right = vertex.sx - view.axis_x - vertex.x * scale * (1 / view.pixel_width)
    return right, vertex.sy - view.axis_y - vertex.y * scale * (1 / view.pixel_height)


@inline
def _step(start: Record, end: Record, start_snap: Pair, end_snap: Pair) -> tuple[float, float, int]:
    right = end.sx - start.sx - (end_snap[0] - start_snap[0])
    return right, end.sy - start.sy - (end_snap[1] - start_snap[1]), end.nearness - start.nearness


@inline
def _moved(vertex: Record, snap_px: Pair, slope: Pair, lift: float, limit: int) -> int:
    change = int(slope[0] * snap_px[0] + slope[1] * snap_px[1] + lift)
    moved: int = vertex.nearness + min(max(change, -limit), limit)
    return min(max(moved, BEHIND_EVERYTHING + 1), MAX_NEARNESS)


@subroutine
def _on_true_plane(view: Record, corners: Corners, is_sheet: bool) -> Four:
    a, b, c, d = corners
    snaps = _snap_px(view, a), _snap_px(view, b), _snap_px(view, c), _snap_px(view, d)
    x0, y0, rise0 = _step(a, d, snaps[0], snaps[3])
    x1, y1, rise1 = _step(b, c, snaps[1], snaps[2])
    area = x0 * y1 - x1 * y0
    scale = area / (area * area + 1e-6)  # 1 / area, but a face seen edge on has no slope to use.
    slope = (rise0 * y1 - rise1 * y0) * scale, (rise1 * x0 - rise0 * x1) * scale
    # What a sheet lies on may be tilted, by half a pixel each way.
    lift = is_sheet * (abs(slope[0]) + abs(slope[1])) * view.snap_px / 2
    least = min(a.nearness, b.nearness, c.nearness, d.nearness)
    spread = max(a.nearness, b.nearness, c.nearness, d.nearness) - least
    pixel = int(view.pixel_height * (1 if view.ortho_scale_q16 else least)) * view.snap_px
    limit = min(spread + _OVERSHOOT_PX * pixel, _MOST_PX * pixel)
    moved = (
        _moved(a, snaps[0], slope, lift, limit),
        _moved(b, snaps[1], slope, lift, limit),
        _moved(c, snaps[2], slope, lift, limit),
        _moved(d, snaps[3], slope, lift, limit),
    )
    return lanes(I32X4, moved)


@inline
def corner_nearness(view: Record, corners: Corners, layering: int) -> Four:
    if layering:
        return _on_true_plane(view, corners, layering == Layering.SHEET)
    return each(corners, "nearness")
