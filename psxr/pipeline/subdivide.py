"""Split large faces, so that textures, fog and sorting stay believable.

Whether an edge is halved depends on its two ends alone. The faces on both sides of it therefore
agree, whatever their materials, and no crack opens between them.
"""

from psxr.jit import inline, subroutine
from psxr.jit.pointers import copy_record
from psxr.pipeline.canvas import MAX_SPLIT_DEPTH, Canvas
from psxr.pipeline.cut import draw_piece
from psxr.pipeline.records import Record
from psxr.pipeline.shading import shade
from psxr.pipeline.vertex import (
    BEHIND,
    Corners,
    any_outcode,
    depth_range,
    is_rejected,
    mix_attributes,
    project,
    screen_box,
)
from psxr.pipeline.view import NEAR_Q12

_SHORTEST_EDGE_PX = 8  # Halves of anything shorter would be bent by snapping more than by warp.
_SHORTEST_EDGE_Q12 = NEAR_Q12
_ENDLESS_PX = 1 << 20  # Stands for the length of an edge that passes behind the camera.
_SHALLOW_Q12 = 4096  # No piece need be shallower than this to sort well.


@inline
def _space_box(corners: Corners) -> tuple[tuple[int, int, int], tuple[int, int, int]]:
    a, b, c, d = corners
    nearest, farthest = depth_range(corners)
    low = min(a.x, b.x, c.x, d.x), min(a.y, b.y, c.y, d.y), nearest
    return low, (max(a.x, b.x, c.x, d.x), max(a.y, b.y, c.y, d.y), farthest)


@inline
def _size_q12(corners: Corners) -> int:
    low, high = _space_box(corners)
    return max(high[0] - low[0], high[1] - low[1], high[2] - low[2])


@subroutine
def _could_miss_a_light(view: Record, corners: Corners) -> bool:
    """Point lights are worked out at vertices, so a face needs several within each one's range."""
    (low, high), size = _space_box(corners), _size_q12(corners)
    for i in range(view.point_light_count):
        light, gap = view.point_lights[i], 0
        for axis in range(3):
            gap = max(
                gap, low[axis] - light.position_q12[axis], light.position_q12[axis] - high[axis]
            )
        if 4 * size > light.range_q12 and gap < light.range_q12 + size // 4:
            return True
    return False


@inline
def is_too_large(view: Record, corners: Corners) -> bool:
    """Should the box around these corners be split? If not, nor should any edge between them."""
    nearest, farthest = depth_range(corners)
    if any_outcode(corners) & BEHIND:
        if farthest < NEAR_Q12 or _size_q12(corners) <= _SHORTEST_EDGE_Q12:
            return False
        length_px, nearest = _ENDLESS_PX, NEAR_Q12
    else:
        left, top, right, bottom = screen_box(corners)
        width, height = right - left, bottom - top
        length_px = min(max(width, height) + (min(width, height) >> 1), _ENDLESS_PX)
        if length_px <= _SHORTEST_EDGE_PX * view.snap_px or _size_q12(corners) <= 4:
            return False
    if nearest > view.split_within_q12:
        return False
    depth, kinks = farthest - nearest, view.fog_kinks_q12
    # An affine texture puts its middle at the middle on the screen, this far from the true place.
    warps = length_px * depth << 7 > view.warp_q8 * (farthest + nearest)
    if view.ortho_scale_q16:  # Textures are right there, and it is fog that is not linear.
        warps = farthest > view.fog_near_q12 and nearest < view.fog_far_q12 and depth > nearest >> 2
    spans_fog_start = nearest < kinks[0, 0] and farthest > kinks[0, 1]
    spans_fog_end = nearest < kinks[1, 0] and farthest > kinks[1, 1]
    sorts_badly = view.split_deep_faces and depth > max(_SHALLOW_Q12, nearest >> 2)
    if warps or spans_fog_start or spans_fog_end or sorts_badly or length_px > view.longest_edge_px:
        return True
    return view.point_light_count > 0 and _could_miss_a_light(view, corners)


@subroutine
def _urge(view: Record, a: Record, b: Record) -> int:
    """The length of an edge that must be halved, and 0 for one that must not."""
    return _size_q12((a, b, b, b)) if is_too_large(view, (a, b, b, b)) else 0


@subroutine
def _halve(view: Record, surface: Record, middle: Record, a: Record, b: Record) -> None:
    project(view, middle, (a.x + b.x >> 1, a.y + b.y >> 1, a.z + b.z >> 1))
    mix_attributes(middle, a, b, 0.5)
    shade(view, surface, middle)


@inline
def _is_parallelogram(corners: Corners) -> bool:
    """Only such a quad has the same shape and texture whichever way it is divided."""
    a, b, c, d = corners
    skew = abs(a.x + d.x - b.x - c.x) + abs(a.y + d.y - b.y - c.y) + abs(a.z + d.z - b.z - c.z)
    texture_skew = abs(a.u_q8 + d.u_q8 - b.u_q8 - c.u_q8) + abs(a.v_q8 + d.v_q8 - b.v_q8 - c.v_q8)
    return bool(skew <= 8 + (_size_q12(corners) >> 8) and texture_skew <= 256)


@inline
def _set_piece(piece: Record, a: int, b: int, c: int, d: int, free: int) -> None:
    piece.corners[0], piece.corners[1], piece.corners[2], piece.corners[3] = a, b, c, d
    piece.free = free


@inline
def _split_triangle(canvas: Canvas, surface: Record, top: int) -> bool:
    """Replace the piece on top of the stack by two, across its longest edge that must be halved."""
    view, vertices, pieces = canvas.viewpoint, canvas.scratch.split_vertices, canvas.scratch.pieces
    indices, m = pieces[top].corners, pieces[top].free
    first = strongest = 0
    for i in range(3):
        urge = _urge(view, vertices[indices[i]], vertices[indices[(i + 1) % 3]])
        if urge > strongest:
            first, strongest = i, urge
    if not strongest:
        return False
    a, b, c = indices[first], indices[(first + 1) % 3], indices[(first + 2) % 3]
    _halve(view, surface, vertices[m], vertices[a], vertices[b])
    _set_piece(pieces[top], a, m, c, c, m + 1)
    _set_piece(pieces[top + 1], m, b, c, c, m + 1)
    return True


@inline
def _split_quad(canvas: Canvas, surface: Record, top: int, corners: Corners) -> bool:
    """Replace it by two quads where opposite edges split alike, and else by its two triangles."""
    view, vertices, pieces = canvas.viewpoint, canvas.scratch.split_vertices, canvas.scratch.pieces
    indices, m = pieces[top].corners, pieces[top].free
    a, b, c, d = indices[0], indices[1], indices[2], indices[3]
    ab, cd = _urge(view, corners[0], corners[1]), _urge(view, corners[2], corners[3])
    ac, bd = _urge(view, corners[0], corners[2]), _urge(view, corners[1], corners[3])
    if (min(ab, cd) or min(ac, bd)) and _is_parallelogram(corners):
        if min(ac, bd) > min(ab, cd):
            a, b, c, d = c, a, d, b  # A quarter turn, which keeps the winding.
        _halve(view, surface, vertices[m], vertices[a], vertices[b])
        _halve(view, surface, vertices[m + 1], vertices[c], vertices[d])
        _set_piece(pieces[top], a, m, c, m + 1, m + 2)
        _set_piece(pieces[top + 1], m, b, m + 1, d, m + 2)
    elif ab or cd or ac or bd or _urge(view, corners[1], corners[2]):
        _set_piece(pieces[top], a, b, c, c, m)
        _set_piece(pieces[top + 1], c, b, d, d, m)
    else:
        return False
    return True


@subroutine
def draw_large_face(canvas: Canvas, surface: Record, face: Corners, is_quad: bool) -> None:
    """Split a shaded face for as long as its edges ask for it, and draw the pieces in view."""
    vertices, pieces = canvas.scratch.split_vertices, canvas.scratch.pieces
    for i in range(4):
        copy_record(vertices[i], face[i])
    _set_piece(pieces[0], 0, 1, 2, 2 + is_quad, 4)
    top, was_split = 0, False
    while top >= 0:
        indices = pieces[top].corners
        corners = (
            vertices[indices[0]],
            vertices[indices[1]],
            vertices[indices[2]],
            vertices[indices[3]],
        )
        is_quad = indices[2] != indices[3]
        if is_rejected(corners):
            top -= 1
        elif top + 1 < MAX_SPLIT_DEPTH and (
            _split_quad(canvas, surface, top, corners)
            if is_quad
            else _split_triangle(canvas, surface, top)
        ):
            top, was_split = top + 1, True
        else:
            draw_piece(canvas, surface, corners, is_quad)
            top -= 1
    canvas.out.tally.split += was_split
