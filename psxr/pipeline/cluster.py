"""Draw one cluster of a mesh: transform, reject, light, and hand over each face.

Each step is a short loop of its own, so that the CPU can work on several vertices at once.
"""

from typing import NamedTuple

from psxr.fixed import dot
from psxr.gte.color import Columns
from psxr.jit import inline, macro, subroutine
from psxr.jit.pointers import Pointer, advance, load, pointer, prefetch
from psxr.jit.simd import I32X4, U8X4, convert, lanes, largest, splat
from psxr.pipeline.canvas import Canvas
from psxr.pipeline.cut import draw_visible_halves
from psxr.pipeline.instance import Transform, to_view
from psxr.pipeline.passes import is_ordinary
from psxr.pipeline.records import Lanes, Record, columns, float_dot, floats, unit_q12, vector
from psxr.pipeline.shading import measure_depth, set_colors, set_material
from psxr.pipeline.sorting import choose_sorting, is_ground
from psxr.pipeline.subdivide import draw_large_face, is_tiny, is_too_large, may_repeat_too_often
from psxr.pipeline.surface import Lighting
from psxr.pipeline.survey import OUT_OF_REACH_PX, list_candidates, spot_of
from psxr.pipeline.vertex import Corners, face_normal, put_on_screen, set_outcode

FRONT, BACK = 1, -1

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


@inline
def _handedness(batch: Batch) -> int:
    return -1 if batch.instance.mirrored else 1


@macro
def _corners_of(canvas: Canvas, face: Record) -> Corners:
    vertices, indices = pointer(canvas.scratch.cluster_vertices), pointer(face.corners)
    return vertices[indices[0]], vertices[indices[1]], vertices[indices[2]], vertices[indices[3]]


@subroutine
def _project_vertices(canvas: Canvas, batch: Batch, transform: Transform) -> None:
    view, vertices = canvas.viewpoint, pointer(canvas.scratch.cluster_vertices)
    spots = pointer(canvas.scratch.spots)
    # Corners that lie together at rest may part when they are posed.
    count = batch.cluster.corner_count if batch.instance.posed else batch.cluster.point_count
    for i in range(count):
        vertex, first = vertices[i], 3 * batch.corners[i].vertex
        prefetch(batch.positions, first + 3 * _VERTICES_AHEAD)
        steps = vector(advance(batch.positions, first))
        vertex.x, vertex.y, vertex.z = to_view(transform, steps)
    for i in range(count):
        put_on_screen(view, vertices[i])
        vertices[i].outcode = vertices[i].shaded_for = 0
        spots[i] = spot_of(vertices[i])
    for i in range(0 if batch.wholly_in_view else count):
        set_outcode(view, vertices[i])
        spots[i] |= vertices[i].outcode
    for i in range(count, batch.cluster.corner_count):
        vertex, twin = vertices[i], vertices[batch.corners[i].twin]
        spots[i] = spots[batch.corners[i].twin]
        vertex.outcode, vertex.shaded_for, vertex.sx, vertex.sy = twin.outcode, 0, twin.sx, twin.sy
        vertex.x, vertex.y, vertex.z = twin.x, twin.y, twin.z


@inline
def _normal_q12(batch: Batch, basis_q12: Columns, corner: Record, side: int) -> Lanes:
    if batch.surface.lighting == Lighting.NONE and not batch.surface.chrome:
        return splat(I32X4, 0)
    at_rest_q12 = vector(advance(batch.normals_q12, 3 * corner.vertex))
    normal_q12: Lanes = dot(basis_q12, at_rest_q12) * side >> 12
    return lanes(I32X4, unit_q12(floats(normal_q12))) if batch.instance.uneven else normal_q12


@inline
def _dress(surface: Record, vertex: Record, corner: Record, normal_q12: Lanes) -> None:
    """Give a projected vertex its texel, albedo and normal."""
    color = convert(I32X4, load(U8X4, pointer(corner.color), 0))
    vertex.u_q8, vertex.v_q8 = (
        corner.u_q8 + surface.uv_offset_q8[0],
        corner.v_q8 + surface.uv_offset_q8[1],
    )
    if surface.chrome:
        ball = surface.skin.levels[0]
        vertex.u_q8 = 128 + ((ball.width - 1) * min(max(normal_q12[0] + 4096, 0), 8192) >> 5)
        vertex.v_q8 = 128 + ((ball.height - 1) * min(max(normal_q12[1] + 4096, 0), 8192) >> 5)
    set_material(surface, vertex, color, normal_q12)


@subroutine
def _shade_all_fronts(canvas: Canvas, batch: Batch) -> None:
    vertices = pointer(canvas.scratch.cluster_vertices)
    basis_q12 = columns(canvas.scratch.normal_basis_q12)
    for i in range(batch.cluster.corner_count):
        vertex, corner = vertices[i], batch.corners[i]
        measure_depth(canvas, batch.surface, vertex)
        _dress(batch.surface, vertex, corner, _normal_q12(batch, basis_q12, corner, FRONT))
        vertex.shaded_for = FRONT
    for i in range(batch.cluster.corner_count):
        set_colors(canvas.viewpoint, batch.surface, vertices[i])


@subroutine
def _shade_face(canvas: Canvas, batch: Batch, face: Record, side: int) -> None:
    """Shade those of a face's corners that are not yet shaded for this side."""
    corners, basis_q12 = _corners_of(canvas, face), columns(canvas.scratch.normal_basis_q12)
    is_flat, normal_q12 = batch.surface.lighting == Lighting.FLAT, splat(I32X4, 0)
    if is_flat:
        (x, y, z), sign = face_normal(corners), side * _handedness(batch)
        normal_q12 = lanes(I32X4, unit_q12((x * sign, y * sign, z * sign)))
    for index in face.corners:
        vertex, corner = canvas.scratch.cluster_vertices[index], batch.corners[index]
        if vertex.shaded_for != side:
            if not is_flat:
                normal_q12 = _normal_q12(batch, basis_q12, corner, side)
            _dress(batch.surface, vertex, corner, normal_q12)
            measure_depth(canvas, batch.surface, vertex)
            set_colors(canvas.viewpoint, batch.surface, vertex)
            vertex.shaded_for = 0 if is_flat else side


@subroutine
def _side_in_space(view: Record, corners: Corners, handedness: int) -> int:
    """Which side of a face the camera is on. Snapping cannot upset it, nor corners behind."""
    a, b, c, d = corners
    to_eye = (0.0, 0.0, -1.0) if view.ortho_scale_q16 else floats((-b.x, -b.y, -b.z))
    first = float_dot(face_normal((a, b, c, c)), to_eye) * handedness
    second = float_dot(face_normal((c, b, d, d)), to_eye) * handedness
    return FRONT if max(first, second) > 0 else BACK


@inline
def _prepare_face(canvas: Canvas, batch: Batch, face: Record, side: int, is_shaded: bool) -> None:
    a, b, c, d = corners = _corners_of(canvas, face)
    if not is_shaded and a.shaded_for + b.shaded_for + c.shaded_for + d.shaded_for != 4 * side:
        _shade_face(canvas, batch, face, side)
    ground = is_ground(face, batch.instance, side == BACK, batch.surface.double_sided)
    choose_sorting(canvas.scratch, corners, ground)
    canvas.scratch.layering = face.layering


@subroutine
def _draw_large_face(canvas: Canvas, batch: Batch, face: Record, is_shaded: bool) -> None:
    corners, handedness = _corners_of(canvas, face), _handedness(batch)
    side = _side_in_space(canvas.viewpoint, corners, handedness)
    if side == BACK and not batch.surface.double_sided:
        canvas.out.tally.back_faces += 1
        return
    canvas.scratch.front = -handedness * side
    _prepare_face(canvas, batch, face, side, is_shaded)
    draw_large_face(canvas, batch.surface, corners, face.corners[2] != face.corners[3])


@inline
def _draw_face(canvas: Canvas, batch: Batch, index: int, is_shaded: bool) -> None:
    view, surface, survey = canvas.viewpoint, batch.surface, canvas.scratch.survey
    face, span_px = batch.faces[index], pointer(survey.lengths_px)[index]
    corners = _corners_of(canvas, face)
    if not is_tiny(view, span_px) and (
        span_px == OUT_OF_REACH_PX
        or is_too_large(view, corners, span_px)
        or may_repeat_too_often(surface, span_px)
    ):
        _draw_large_face(canvas, batch, face, is_shaded)
        return
    abc, cbd, side = pointer(survey.first_areas)[index], pointer(survey.second_areas)[index], FRONT
    if largest(abc, cbd) <= 0:
        if not (surface.double_sided and abc | cbd):
            canvas.out.tally.back_faces += 1
            return
        abc, cbd, side = -abc, -cbd, BACK
    _prepare_face(canvas, batch, face, side, is_shaded)
    draw_visible_halves(canvas, surface, corners, (abc, cbd))


@subroutine
def _draw_candidates(canvas: Canvas, batch: Batch, count: int) -> None:
    # When enough faces show, shading every vertex costs less than asking which are needed.
    eagerly = 3 * count > batch.cluster.face_count and batch.surface.lighting != Lighting.FLAT
    if eagerly:
        _shade_all_fronts(canvas, batch)
    candidates, surface = pointer(canvas.scratch.survey.candidates), batch.surface
    if eagerly and is_ordinary(surface):  # LLVM leaves out of this loop what cannot happen in it.
        for i in range(count):
            _draw_face(canvas, batch, candidates[i], True)
    else:
        for i in range(count):
            _draw_face(canvas, batch, candidates[i], eagerly and not surface.double_sided)


@inline
def draw_cluster(canvas: Canvas, batch: Batch, transform: Transform) -> None:
    _project_vertices(canvas, batch, transform)
    canvas.scratch.front = -_handedness(batch)
    face_count, double_sided = batch.cluster.face_count, batch.surface.double_sided
    _draw_candidates(canvas, batch, list_candidates(canvas, batch.faces, face_count, double_sided))
