"""Draw a face that is not split further, cutting off what the GPU could not draw."""

from psxr import gte
from psxr.jit import inline, int64, subroutine
from psxr.jit.pointers import copy_record
from psxr.jit.simd import Number, smallest, where
from psxr.pipeline.canvas import Canvas
from psxr.pipeline.passes import write_face, write_face_inline
from psxr.pipeline.records import Record
from psxr.pipeline.shading import shade
from psxr.pipeline.surface import OPAQUE
from psxr.pipeline.vertex import (
    NEEDS_CUT,
    Corners,
    any_outcode,
    mix,
    mix_attributes,
    mix_position,
    project,
    twice_area,
)
from psxr.pipeline.view import NEAR_Q12

_NEAR, _LEFT, _RIGHT, _TOP, _BOTTOM = range(5)


@inline
def facing(canvas: Canvas, corners: Corners) -> tuple[Number, Number]:
    """The areas of ABC and CBD on the screen: positive from the side being drawn."""
    a, b, c, d = corners
    front: int = canvas.scratch.front
    return twice_area(a, b, c) * front, twice_area(c, b, d) * front


@inline
def _shows(surface: Record, area: int) -> bool:
    # A blended half that has folded over would blend some pixels twice.
    return bool((area > 0) | (area < 0) & surface.double_sided & (surface.blend == OPAQUE))


@inline
def draw_visible_halves(
    canvas: Canvas, surface: Record, corners: Corners, areas: tuple[int, int]
) -> None:
    """Draw the halves that face the camera. If both do, they stay one quad."""
    (a, b, c, d), abc, cbd = corners, _shows(surface, areas[0]), _shows(surface, areas[1])
    if surface.double_sided and abc & cbd & (smallest(areas[0], areas[1]) < 0):
        write_face(canvas, surface, (a, b, c, c), 3)
        abc = False
    if abc | cbd:  # Snapping flattens halves at random, so a branch would often be mispredicted.
        third = where(abc, c, d)
        shown = where(abc, a, c), b, third, where(cbd, d, third)
        write_face_inline(canvas, surface, shown, 3 + (abc & cbd))


@inline
def _inside_by(view: Record, vertex: Record, plane: int) -> int:
    guard = view.guard
    distances = (
        vertex.z - NEAR_Q12,
        vertex.sx - guard.left,
        guard.right - vertex.sx,
        vertex.sy - guard.top,
        guard.bottom - vertex.sy,
    )
    return int(distances[plane])


@subroutine
def _cross(view: Record, out: Record, inner: Record, outer: Record, plane: int) -> None:
    """Put `out` where an edge leaves a plane. Both faces along the edge get the same point."""
    inside = _inside_by(view, inner, plane)
    share = inside / (inside - _inside_by(view, outer, plane))
    if plane == _NEAR:
        x, y, _ = mix_position(inner, outer, share)
        project(view, out, (x, y, int64(NEAR_Q12)))
    else:
        out.sx, out.sy = mix(inner.sx, outer.sx, share), mix(inner.sy, outer.sy, share)
        if not view.ortho_scale_q16:  # From a share on the screen to one in space.
            share = share * inner.z / (share * inner.z + (1 - share) * outer.z)
        out.x, out.y, out.z = mix_position(inner, outer, share)
    mix_attributes(out, inner, outer, share)


@subroutine
def _cut_triangle(canvas: Canvas, surface: Record, a: Record, b: Record, c: Record) -> None:
    view, vertices = canvas.viewpoint, canvas.scratch.cut_vertices
    outlines = canvas.scratch.cut_outlines
    for i, corner in enumerate((a, b, c)):
        copy_record(vertices[i], corner)
        outlines[0, i] = i
    count = used = 3
    for plane in range(5):
        old, new, kept = outlines[plane & 1], outlines[~plane & 1], 0
        for i in range(count):
            start, end = vertices[old[i]], vertices[old[(i + 1) % count]]
            starts_inside = _inside_by(view, start, plane) >= 0
            if starts_inside:
                new[kept] = old[i]
                kept += 1
            if starts_inside != (_inside_by(view, end, plane) >= 0):
                inner, outer = (start, end) if starts_inside else (end, start)
                _cross(view, vertices[used], inner, outer, plane)
                new[kept] = used
                kept, used = kept + 1, used + 1
        count = kept
    outline = outlines[1]
    for i in range(count):
        shade(canvas, surface, vertices[outline[i]])
    for i in range(2, count):
        a, b, c = vertices[outline[0]], vertices[outline[i - 1]], vertices[outline[i]]
        if _shows(surface, twice_area(a, b, c) * canvas.scratch.front):
            write_face(canvas, surface, (a, b, c, c), 3)


@subroutine
def draw_piece(canvas: Canvas, surface: Record, corners: Corners, is_quad: bool) -> None:
    """Draw a shaded face or piece that may cross the near plane or the guard."""
    view, (a, b, c, d) = canvas.viewpoint, corners
    if any_outcode(corners) & NEEDS_CUT:
        if view.cuts or view.ortho_scale_q16:
            canvas.out.tally.cut += 1
            _cut_triangle(canvas, surface, a, b, c)
            if is_quad:
                _cut_triangle(canvas, surface, c, b, d)
            return
        # As on the console: such corners land in the wrong place, and the GPU may drop the face.
        for corner in corners:
            if corner.outcode & NEEDS_CUT:
                wide_x = corner.x * view.widening_q12 >> 12
                corner.sx, corner.sy = gte.perspective_saturated(
                    wide_x, corner.y, corner.z, view.h, view.centre_x_q16, view.centre_y_q16
                )
    draw_visible_halves(canvas, surface, corners, facing(canvas, corners))
