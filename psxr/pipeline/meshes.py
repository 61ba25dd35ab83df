"""Draw every instance of every mesh: cull, transform, reject, light, and hand over each face."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from psxr import gte
from psxr.fixed import Vector
from psxr.jit import inline, kernel, subroutine
from psxr.pipeline.canvas import Canvas
from psxr.pipeline.cull import faces_away, is_out_of_view, radius_q12
from psxr.pipeline.cut import draw_visible_halves, facing
from psxr.pipeline.depth import face_normal
from psxr.pipeline.geometry import Clusters, Vertices
from psxr.pipeline.instance import (
    EXTRA_BITS,
    Transform,
    eye_in_lattice,
    to_view,
    view_from_lattice,
    view_origin_q40,
)
from psxr.pipeline.quick_fog import empty_haze_box, write_haze_box
from psxr.pipeline.records import (
    Record,
    assign,
    float_dot,
    floats,
    unit_q12,
    vector,
)
from psxr.pipeline.shading import shade
from psxr.pipeline.sorting import choose_sorting
from psxr.pipeline.subdivide import draw_large_face, is_too_large, may_repeat_too_often
from psxr.pipeline.surface import Lighting
from psxr.pipeline.vertex import NEEDS_CUT, Corners, any_outcode, is_rejected, project

FRONT, BACK, HIDDEN = 1, -1, 0


class Meshes(NamedTuple):
    """All the meshes of a scene, as they stand in one frame."""

    instances: NDArray[np.void]
    surfaces: NDArray[np.void]
    geometry: Clusters
    rigid: Vertices
    posed: Vertices


class _Batch(NamedTuple):
    """The cluster that is being drawn."""

    instance: Record
    surface: Record
    transform: Transform
    faces: NDArray[np.void]
    corners: NDArray[np.void]
    vertices: Vertices


@subroutine
def _side_in_space(view: Record, corners: Corners, handedness: int) -> int:
    """Which side of a face the camera is on. Snapping cannot upset it, nor corners behind."""
    a, b, c, d = corners
    to_eye = (0.0, 0.0, -1.0) if view.ortho_scale_q16 else floats((-b.x, -b.y, -b.z))
    first = float_dot(face_normal((a, b, c, c)), to_eye) * handedness
    second = float_dot(face_normal((c, b, d, d)), to_eye) * handedness
    return FRONT if max(first, second) > 0 else BACK


@inline
def _dress(batch: _Batch, vertex: Record, corner: Record, normal_q12: Vector) -> None:
    """Give a projected vertex its texel, albedo and normal."""
    surface = batch.surface
    vertex.u_q8 = corner.u_q8 + surface.uv_offset_q8[0]
    vertex.v_q8 = corner.v_q8 + surface.uv_offset_q8[1]
    if surface.chrome:
        ball = surface.skin.levels[0]
        vertex.u_q8 = 128 + ((ball.width - 1) * min(max(normal_q12[0] + 4096, 0), 8192) >> 5)
        vertex.v_q8 = 128 + ((ball.height - 1) * min(max(normal_q12[1] + 4096, 0), 8192) >> 5)
    for i in range(3):
        vertex.albedo[i] = corner.color[i] * surface.tint_q16[i] + 0x8000 >> 16
    assign(vertex.normal_q12, normal_q12)


@inline
def _vertex_normal_q12(batch: _Batch, corner: Record, side: int) -> Vector:
    if batch.surface.lighting == Lighting.NONE and not batch.surface.chrome:
        return 0, 0, 0
    x, y, z = vector(batch.vertices.normals_q12[corner.vertex])
    basis_q12, outwards = batch.transform.normal_basis_q12, (x * side, y * side, z * side)
    normal_q12 = gte.transform(basis_q12, (0, 0, 0), outwards, 12)
    return unit_q12(floats(normal_q12)) if batch.instance.uneven else normal_q12


@inline
def _shade_corners(
    canvas: Canvas, batch: _Batch, face: Record, corners: Corners, side: int
) -> None:
    """Shade only the vertices that a drawn face needs, and each of them once."""
    is_flat, flat_q12 = batch.surface.lighting == Lighting.FLAT, (0, 0, 0)
    if is_flat:
        (x, y, z), sign = face_normal(corners), -canvas.scratch.front
        flat_q12 = unit_q12((x * sign, y * sign, z * sign))
    for i in range(4):
        index = face.corners[i]
        vertex, corner = canvas.scratch.cluster_vertices[index], batch.corners[index]
        if vertex.shaded_for != side or is_flat:
            _dress(
                batch,
                vertex,
                corner,
                flat_q12 if is_flat else _vertex_normal_q12(batch, corner, side),
            )
            shade(canvas.viewpoint, batch.surface, vertex)
            vertex.shaded_for = side


@inline
def _draw_face(canvas: Canvas, batch: _Batch, face: Record) -> None:
    scratch, surface, tally = canvas.scratch, batch.surface, canvas.out.tally
    vertices, (a, b, c, d) = scratch.cluster_vertices, face.corners
    corners = vertices[a], vertices[b], vertices[c], vertices[d]
    if is_rejected(corners):
        tally.rejected += 1
        return
    handedness = -1 if batch.instance.mirrored else 1
    scratch.front = -handedness
    is_large = any_outcode(corners) & NEEDS_CUT != 0 or is_too_large(canvas.viewpoint, corners)
    is_large = is_large or may_repeat_too_often(surface, corners)
    areas = facing(canvas, corners)
    if is_large:
        side = _side_in_space(canvas.viewpoint, corners, handedness)
    else:
        side = FRONT if max(areas) > 0 else BACK if min(areas) < 0 else HIDDEN
    if side == HIDDEN or (side == BACK and not surface.double_sided):
        tally.back_faces += 1
        return
    scratch.front *= side
    _shade_corners(canvas, batch, face, corners, side)
    choose_sorting(scratch, corners, face.axis ^ (side == BACK) == batch.instance.up_axis)
    if is_large:
        draw_large_face(canvas, surface, corners, c != d)
    else:
        draw_visible_halves(canvas, surface, corners, (areas[0] * side, areas[1] * side))


@subroutine
def _draw_cluster(canvas: Canvas, batch: _Batch) -> None:
    for i, corner in enumerate(batch.corners):
        point = to_view(batch.transform, vector(batch.vertices.positions[corner.vertex]))
        project(canvas.viewpoint, canvas.scratch.cluster_vertices[i], point)
    for face in batch.faces:
        _draw_face(canvas, batch, face)


@inline
def _draw_instance(canvas: Canvas, meshes: Meshes, instance: Record, transform: Transform) -> None:
    geometry, eye = meshes.geometry, eye_in_lattice(transform)
    has_cones = not instance.posed and not canvas.viewpoint.ortho_scale_q16
    pool, first = meshes.posed if instance.posed else meshes.rigid, instance.first_vertex
    vertices = Vertices(pool.positions[first:], pool.normals_q12[first:])
    for cluster in geometry.clusters[instance.first_cluster :][: instance.cluster_count]:
        surface = meshes.surfaces[instance.first_surface + cluster.surface]
        centre, radius = (
            to_view(transform, vector(cluster.centre)),
            radius_q12(instance, cluster.radius),
        )
        if not instance.posed and is_out_of_view(canvas.viewpoint, centre, radius):
            canvas.out.tally.culled += cluster.face_count
        elif has_cones and not surface.double_sided and faces_away(cluster, eye):
            canvas.out.tally.back_faces += cluster.face_count
        else:
            faces = geometry.faces[cluster.first_face :][: cluster.face_count]
            corners = geometry.corners[cluster.first_corner :][: cluster.corner_count]
            _draw_cluster(canvas, _Batch(instance, surface, transform, faces, corners, vertices))


@kernel
def draw_meshes(canvas: Canvas, meshes: Meshes) -> None:
    """Add the packets of all instances to the canvas's table."""
    view, tally = canvas.viewpoint, canvas.out.tally
    for instance in meshes.instances:
        instance.words = 0
        if not instance.layers & view.layers:
            continue
        tally.faces += instance.face_count
        x, y, z = origin_q40 = view_origin_q40(view, instance)
        centre = x >> EXTRA_BITS, y >> EXTRA_BITS, z >> EXTRA_BITS
        if is_out_of_view(view, centre, radius_q12(instance, instance.radius)):
            tally.culled += instance.face_count
            continue
        start = tally.words
        empty_haze_box(canvas.scratch.haze_box)
        _draw_instance(canvas, meshes, instance, view_from_lattice(view, instance, origin_q40))
        if canvas.scratch.haze_box.total_q12:
            write_haze_box(canvas, meshes.surfaces[instance.first_surface].sort_bias_q12)
        instance.words = tally.words - start
