"""Draw particles, as rectangles that lie parallel to the screen."""

import numpy as np
from numpy.typing import NDArray

from psxr.gpu import packets
from psxr.jit import inline, int64, kernel, subroutine
from psxr.jit.pointers import copy_record, pointer
from psxr.jit.shuffles import lanes
from psxr.jit.simd import I32X4, splat
from psxr.pipeline.canvas import CLUSTER_VERTICES, Buffers, Canvas, canvas_of
from psxr.pipeline.cut import draw_piece
from psxr.pipeline.depth import nearness
from psxr.pipeline.emitter import age_of, between, locate
from psxr.pipeline.passes import mean_color, write_plain_inline
from psxr.pipeline.records import Record
from psxr.pipeline.shading import FULL_FOG_Q12, fog_amount_q12, set_colors, set_material
from psxr.pipeline.table import bucket_of
from psxr.pipeline.vertex import put_on_screen, screen_outcode
from psxr.pipeline.view import NEAR_Q12
from psxr.pipeline.writing import Outline

# Particles go through each step in batches. Each has two vertices: its top left corner, and as
# far again into the scratch array, its bottom right.
_BATCH = CLUSTER_VERTICES // 2

# A particle this small would show only its texture's corner, so it shows the mean colour.
_SPECK_PX = 2


@inline
def _life(emitter: Record, index: int) -> float:
    return float(age_of(emitter, index) * (1 / emitter.lifetime))


@subroutine
def _project_corners(canvas: Canvas, emitter: Record, first: int, count: int) -> None:
    view, vertices, sizes = canvas.viewpoint, pointer(canvas.scratch.cluster_vertices), emitter.size
    for i in range(count):
        start, end, life = vertices[i], vertices[_BATCH + i], _life(emitter, first + i)
        half_width = int((sizes[0, 0] + (sizes[1, 0] - sizes[0, 0]) * life) * 2048)
        half_height = int((sizes[0, 1] + (sizes[1, 1] - sizes[0, 1]) * life) * 2048)
        end.x, end.y, end.z = start.x + half_width, start.y + half_height, start.z
        start.x, start.y = start.x - half_width, start.y - half_height
    for i in range(count):
        put_on_screen(view, vertices[i])
        put_on_screen(view, vertices[_BATCH + i])


@subroutine
def _list_seen(canvas: Canvas, emitter: Record, count: int) -> int:
    view, vertices = canvas.viewpoint, pointer(canvas.scratch.cluster_vertices)
    screen, seen, least_px = view.screen, 0, int64(emitter.flat)
    for i in range(count):
        start, end = vertices[i], vertices[_BATCH + i]
        end.sx, end.sy = max(end.sx, start.sx + least_px), max(end.sy, start.sy + least_px)
        width = min(end.sx, screen.right) - max(start.sx, screen.left)
        height = min(end.sy, screen.bottom) - max(start.sy, screen.top)
        pointer(canvas.scratch.seen_particles)[seen] = i
        seen += (
            (min(width, height) > 0) & (start.z >= NEAR_Q12) & (start.z < view.draw_distance_q12)
        )
    canvas.out.tally.rejected += count - seen
    return seen


@inline
def _shade(view: Record, surface: Record, emitter: Record, vertex: Record, life: float) -> None:
    color, turn = lanes(I32X4, between(emitter.color[0], emitter.color[1], life)), view.rotation_q12
    set_material(surface, vertex, color, lanes(I32X4, (turn[0, 1], turn[1, 1], turn[2, 1])))
    near, far = emitter.fog_range_q12[0], emitter.fog_range_q12[1]
    if not emitter.flat:
        vertex.fog_q12 = fog_amount_q12(view, vertex.z)
    elif vertex.z > near:
        vertex.fog_q12 = min((vertex.z - near) * FULL_FOG_Q12 // max(far - near, 1), FULL_FOG_Q12)
    else:
        vertex.fog_q12 = 0
    set_colors(view, surface, vertex)


@subroutine
def _draw_textured(
    canvas: Canvas, surface: Record, emitter: Record, index: int, life: float
) -> None:
    view, vertices = canvas.viewpoint, canvas.scratch.split_vertices
    start, end = (
        canvas.scratch.cluster_vertices[index],
        canvas.scratch.cluster_vertices[_BATCH + index],
    )
    picture, (columns, rows) = surface.skin.levels[0], emitter.pages
    row, column = divmod(min(int(life * emitter.page_count), emitter.page_count - 1), columns)
    start.nearness = nearness(view, start.z + surface.sort_bias_q12)
    for i in range(4):
        corner, is_right, is_lower = vertices[i], i >> 1, i & 1
        copy_record(corner, start)
        corner.x, corner.sx = (end.x, end.sx) if is_right else (start.x, start.sx)
        corner.y, corner.sy = (end.y, end.sy) if is_lower else (start.y, start.sy)
        corner.u_q8 = picture.width * (column + is_right) // columns - is_right << 8
        corner.v_q8 = picture.height * (row + is_lower) // rows - is_lower << 8
        corner.outcode = screen_outcode(view, corner.sx, corner.sy)
    draw_piece(canvas, surface, (vertices[0], vertices[1], vertices[2], vertices[3]), True)


@inline
def _draw_plain(canvas: Canvas, surface: Record, start: Record, end: Record) -> None:
    view, screen, depth_q12 = (
        canvas.viewpoint,
        canvas.viewpoint.screen,
        start.z + surface.sort_bias_q12,
    )
    color = mean_color(surface, start.color, start.haze) if surface.textured else int64(start.color)
    left, top = max(start.sx, screen.left), max(start.sy, screen.top)
    corner = packets.position(left, top)
    size = packets.position(min(end.sx, screen.right) - left, min(end.sy, screen.bottom) - top)
    front = nearness(view, depth_q12) if canvas.out.has_depth else 0
    bucket = bucket_of(depth_q12 >> view.depth_shift)
    outline = Outline(bucket, 0, splat(I32X4, corner), splat(I32X4, front))
    write_plain_inline(canvas, outline, int64(surface.blend), splat(I32X4, color), size)


@subroutine
def _draw_seen(canvas: Canvas, surface: Record, emitter: Record, first: int, count: int) -> None:
    vertices = pointer(canvas.scratch.cluster_vertices)
    for seen in range(count):
        i = pointer(canvas.scratch.seen_particles)[seen]
        start, end, life = vertices[i], vertices[_BATCH + i], _life(emitter, first + i)
        _shade(canvas.viewpoint, surface, emitter, start, life)
        if surface.textured and max(end.sx - start.sx, end.sy - start.sy) > _SPECK_PX:
            _draw_textured(canvas, surface, emitter, i, life)
        else:
            _draw_plain(canvas, surface, start, end)


@kernel
def draw_particles(
    buffers: Buffers,
    emitters: NDArray[np.void],
    surfaces: NDArray[np.void],
    trails: NDArray[np.float64],
) -> None:
    """Add the packets of all living particles to the canvas's table."""
    canvas = canvas_of(buffers)
    canvas.scratch.front, canvas.scratch.sort_farthest, canvas.scratch.layering = -1, False, 0
    for emitter in emitters:
        tally = canvas.out.tally
        alive = emitter.count if emitter.layers & canvas.viewpoint.layers else 0
        tally.faces, words_before = tally.faces + alive, tally.words
        for first in range(0, alive, _BATCH):
            count = min(alive - first, _BATCH)
            locate(canvas, emitter, pointer(trails), first, count)
            _project_corners(canvas, emitter, first, count)
            _draw_seen(
                canvas,
                surfaces[emitter.surface],
                emitter,
                first,
                _list_seen(canvas, emitter, count),
            )
        emitter.words = tally.words - words_before
