"""Draw one cluster of a mesh: transform, reject, light, and hand over each face.

Each step is a short loop of its own, so that the CPU can work on several vertices at once.
"""

from typing import NamedTuple

from psxr import gte
from psxr.fixed import Vector
from psxr.jit import inline, macro, subroutine
from psxr.jit.pointers import Pointer, advance, copy_record, pointer, prefetch
from psxr.jit.simd import where
from psxr.pipeline.canvas import Canvas
from psxr.pipeline.cut import draw_visible_halves, facing
from psxr.pipeline.instance import Transform, to_view
from psxr.pipeline.passes import write_face_inline
from psxr.pipeline.records import Record, assign, float_dot, floats, matrix, unit_q12, vector
from psxr.pipeline.shading import shade, shade_inline
from psxr.pipeline.sorting import choose_sorting, is_ground
from psxr.pipeline.subdivide import draw_large_face, is_tiny, is_too_large, may_repeat_too_often
from psxr.pipeline.surface import Lighting
from psxr.pipeline.vertex import (
    NEEDS_CUT,
    Corners,
    any_outcode,
    face_normal,
    is_rejected,
    put_on_screen,
    set_outcode,
)

FRONT, BACK, HIDDEN = 1, -1, 0

_VERTICES_AHEAD = 64  # Meshes mostly use their vertices in order.


class Batch(NamedTuple):
    """A cluster of one instance."""

    cluster: Record
    instance: Record
    surface: Record
    faces: Pointer  # The cluster's own.
    corners: Pointer
    positions: Pointer  # The mesh's, three numbers a vertex.
    normals_q12: Pointer
    wholly_in_view: bool


@macro
def _corners_of(canvas: Canvas, face: Record) -> Corners:
    vertices, indices = pointer(canvas.scratch.cluster_vertices), pointer(face.corners)
    return vertices[indices[0]], vertices[indices[1]], vertices[indices[2]], vertices[indices[3]]


@subroutine
def _project_vertices(canvas: Canvas, batch: Batch, transform: Transform) -> None:
    view, vertices = canvas.viewpoint, pointer(canvas.scratch.cluster_vertices)
    # Corners that lie together at rest may part when they are posed.
    count = batch.cluster.corner_count if batch.instance.posed else batch.cluster.point_count
    for i in range(count):
        vertex, first = vertices[i], 3 * batch.corners[i].vertex
        prefetch(batch.positions, first + 3 * _VERTICES_AHEAD)
        steps = vector(advance(batch.positions, first))
        vertex.x, vertex.y, vertex.z = to_view(transform, steps)
        vertex.outcode = vertex.shaded_for = 0
    for i in range(count):
        put_on_screen(view, vertices[i])
    for i in range(0 if batch.wholly_in_view else count):
        set_outcode(view, vertices[i])
    for i in range(count, batch.cluster.corner_count):
        vertex, twin = vertices[i], vertices[batch.corners[i].twin]
        vertex.outcode, vertex.shaded_for, vertex.sx, vertex.sy = twin.outcode, 0, twin.sx, twin.sy
        vertex.x, vertex.y, vertex.z = twin.x, twin.y, twin.z


@subroutine
def _list_candidates(canvas: Canvas, batch: Batch) -> int:
    """Drop the faces that are plainly unseen, with no branch to mispredict. Count the rest."""
    candidates, count, rejected = pointer(canvas.scratch.candidates), 0, 0
    double_sided = batch.surface.double_sided
    for i in range(batch.cluster.face_count):
        corners, candidate = _corners_of(canvas, batch.faces[i]), candidates[count]
        first, second = facing(canvas, corners)
        tiny = is_tiny(canvas.viewpoint, corners) & (any_outcode(corners) & NEEDS_CUT == 0)
        shows = (max(first, second) > 0) | double_sided & (first | second != 0)
        copy_record(candidate.face, batch.faces[i])
        candidate.tiny, candidate.first_area, candidate.second_area = tiny, first, second
        rejected += is_rejected(corners)
        count += (not is_rejected(corners)) & (shows | (not tiny))
    canvas.out.tally.rejected += rejected
    canvas.out.tally.back_faces += batch.cluster.face_count - rejected - count
    return count


@inline
def _normal_q12(batch: Batch, basis_q12: Record, corner: Record, side: int) -> Vector:
    if batch.surface.lighting == Lighting.NONE and not batch.surface.chrome:
        return 0, 0, 0
    x, y, z = vector(advance(batch.normals_q12, 3 * corner.vertex))
    normal_q12 = gte.transform(basis_q12, (0, 0, 0), (x * side, y * side, z * side), 12)
    return unit_q12(floats(normal_q12)) if batch.instance.uneven else normal_q12


@inline
def _dress(surface: Record, vertex: Record, corner: Record, normal_q12: Vector) -> None:
    """Give a projected vertex its texel, albedo and normal."""
    vertex.u_q8 = corner.u_q8 + surface.uv_offset_q8[0]
    vertex.v_q8 = corner.v_q8 + surface.uv_offset_q8[1]
    if surface.chrome:
        ball = surface.skin.levels[0]
        vertex.u_q8 = 128 + ((ball.width - 1) * min(max(normal_q12[0] + 4096, 0), 8192) >> 5)
        vertex.v_q8 = 128 + ((ball.height - 1) * min(max(normal_q12[1] + 4096, 0), 8192) >> 5)
    for i in range(3):
        vertex.albedo[i] = corner.color[i] * surface.tint_q16[i] + 0x8000 >> 16
    assign(vertex.normal_q12, normal_q12)


@subroutine
def _shade_all_fronts(canvas: Canvas, batch: Batch) -> None:
    vertices = pointer(canvas.scratch.cluster_vertices)
    basis_q12 = matrix(canvas.scratch.normal_basis_q12)
    for i in range(batch.cluster.corner_count):
        vertex, corner = vertices[i], batch.corners[i]
        _dress(batch.surface, vertex, corner, _normal_q12(batch, basis_q12, corner, FRONT))
        shade_inline(canvas, batch.surface, vertex)
        vertex.shaded_for = FRONT


@subroutine
def _shade_face(canvas: Canvas, batch: Batch, face: Record, side: int) -> None:
    """Shade those of a face's corners that are not yet shaded for this side."""
    corners, basis_q12 = _corners_of(canvas, face), matrix(canvas.scratch.normal_basis_q12)
    is_flat, normal_q12 = batch.surface.lighting == Lighting.FLAT, (0, 0, 0)
    if is_flat:
        (x, y, z), sign = face_normal(corners), -canvas.scratch.front
        normal_q12 = unit_q12((x * sign, y * sign, z * sign))
    for index in face.corners:
        vertex, corner = canvas.scratch.cluster_vertices[index], batch.corners[index]
        if vertex.shaded_for != side or is_flat:
            if not is_flat:
                normal_q12 = _normal_q12(batch, basis_q12, corner, side)
            _dress(batch.surface, vertex, corner, normal_q12)
            shade(canvas, batch.surface, vertex)
            vertex.shaded_for = side


@subroutine
def _side_in_space(view: Record, corners: Corners, handedness: int) -> int:
    """Which side of a face the camera is on. Snapping cannot upset it, nor corners behind."""
    a, b, c, d = corners
    to_eye = (0.0, 0.0, -1.0) if view.ortho_scale_q16 else floats((-b.x, -b.y, -b.z))
    first = float_dot(face_normal((a, b, c, c)), to_eye) * handedness
    second = float_dot(face_normal((c, b, d, d)), to_eye) * handedness
    return FRONT if max(first, second) > 0 else BACK


@inline
def _draw_face(canvas: Canvas, batch: Batch, candidate: Record, fronts_are_shaded: bool) -> None:
    view, surface, face = canvas.viewpoint, batch.surface, candidate.face
    corners, areas = _corners_of(canvas, face), (candidate.first_area, candidate.second_area)
    handedness = -1 if batch.instance.mirrored else 1
    is_large = not candidate.tiny and (
        any_outcode(corners) & NEEDS_CUT != 0
        or is_too_large(view, corners)
        or may_repeat_too_often(surface, corners)
    )
    side = where(max(areas) > 0, FRONT, where(min(areas) < 0, BACK, HIDDEN))
    if is_large:
        side = _side_in_space(view, corners, handedness)
    if side == HIDDEN or (side == BACK and not surface.double_sided):
        canvas.out.tally.back_faces += 1
        return
    canvas.scratch.front, areas = -handedness * side, (areas[0] * side, areas[1] * side)
    if side == BACK or not fronts_are_shaded:
        _shade_face(canvas, batch, face, side)
    ground = is_ground(face, batch.instance, side == BACK, surface.double_sided)
    choose_sorting(canvas.scratch, corners, ground)
    canvas.scratch.layering = face.layering
    is_quad = face.corners[2] != face.corners[3]
    if is_large:
        draw_large_face(canvas, surface, corners, is_quad)
    elif min(areas) > 0:
        write_face_inline(canvas, surface, corners, 4)
    else:
        draw_visible_halves(canvas, surface, corners, areas)


@subroutine
def _draw_candidates(canvas: Canvas, batch: Batch, count: int) -> None:
    # When enough faces show, shading every vertex costs less than asking which are needed.
    eagerly = 3 * count > batch.cluster.face_count and batch.surface.lighting != Lighting.FLAT
    if eagerly:
        _shade_all_fronts(canvas, batch)
    for i in range(count):
        candidate = pointer(canvas.scratch.candidates)[i]
        _draw_face(canvas, batch, candidate, eagerly and not batch.surface.double_sided)


@inline
def draw_cluster(canvas: Canvas, batch: Batch, transform: Transform) -> None:
    _project_vertices(canvas, batch, transform)
    canvas.scratch.front = 1 if batch.instance.mirrored else -1
    _draw_candidates(canvas, batch, _list_candidates(canvas, batch))
