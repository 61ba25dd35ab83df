"""Particles. Each is a function of its number and its age, so a frame needs no earlier frame."""

import enum

import numpy as np
from numpy.typing import NDArray

from psxr import gte
from psxr.fixed import Vector, cos_q30, sin_q30, subtract
from psxr.gpu import packets
from psxr.jit import inline, int64, kernel, subroutine
from psxr.jit.pointers import copy_record
from psxr.pipeline.canvas import Canvas, for_kernels
from psxr.pipeline.cut import draw_piece
from psxr.pipeline.depth import measure_depth, nearness
from psxr.pipeline.passes import write_face, write_plain
from psxr.pipeline.records import (
    Floats,
    Record,
    float_dot,
    floats,
    matrix,
    record_type,
    vector,
)
from psxr.pipeline.shading import FULL_FOG_Q12, apply_fog, fog_amount_q12, lit_color
from psxr.pipeline.table import bucket_of
from psxr.pipeline.vertex import (
    NEEDS_CUT,
    PAST_GUARD,
    Corners,
    any_outcode,
    is_rejected,
    project,
    screen_outcode,
)
from psxr.pipeline.view import NEAR_Q12
from psxr.pipeline.writing import Outline

TRAIL_RATE = 30  # Samples a second of where a moving emitter was.


class Shape(enum.IntEnum):
    POINT = 0
    RING = 1
    DISC = 2
    BOX = 3
    SPHERE = 4


# Metres and seconds. A pair holds the values at birth and at death.
EMITTER = record_type(
    layers="u2",
    flat="?",  # A 2D particle: at least a pixel, with its own fog that is linear in depth.
    shape="i8",
    seed="i8",
    surface="i8",
    newest="i8",  # The number of the youngest particle that is alive...
    newest_age="f8",
    count="i8",  # ...and how many are.
    interval="f8",
    lifetime="f8",
    first_trail="i8",  # Its rows in the trails: the emitter's position now, and then ever earlier.
    trail_length="i8",
    trail_delay="f8",  # How long ago the second row was sampled.
    rotation=("f8", (3, 3)),
    extent=("f8", 3),  # Half of the shape's size.
    velocity=("f8", (2, 3)),
    spread=("f8", 3),
    gravity=("f8", 3),
    size=("f8", (2, 2)),
    color=("f8", (2, 3)),
    fog_range_q12=("i8", 2),
    pages=("i8", 2),  # A flipbook's columns and rows, shown once over a particle's life.
    page_count="i8",
    words="i8",  # How much of the arena it took in the last view drawn.
)


@inline
def _random(emitter: Record, number: int, draw: int) -> Floats:
    """Three numbers from -1 to 1, the same whenever they are asked for."""
    bits = np.uint64((emitter.seed << 40) + (number << 2) + draw + 1) * np.uint64(
        0x9E3779B97F4A7C15
    )
    for factor in (np.uint64(0xD6E8FEB86659FD93), np.uint64(0xA0761D6478BD642F)):
        bits = (bits ^ bits >> np.uint64(32)) * factor
    signed, scale = int64(bits ^ bits >> np.uint64(32)), 2.0**-20
    return (signed >> 43) * scale, (signed << 21 >> 43) * scale, (signed << 42 >> 43) * scale


@subroutine
def _in_round_shape(shape: int, random: Floats) -> Floats:
    angle, height, radius = int(random[0] * 2**31), 0.0, 1.0
    if shape == Shape.DISC:
        radius = np.sqrt(abs(random[1]))
    elif shape == Shape.SPHERE:
        height = random[2]
        radius = np.sqrt(abs(random[1]) * (1 - height * height))
    return radius * cos_q30(angle) / 2**30, height, radius * sin_q30(angle) / 2**30


@inline
def _birthplace(emitter: Record, trails: NDArray[np.float64], age: float) -> Floats:
    now = trails[emitter.first_trail]
    if emitter.trail_length == 1:
        return floats(now)
    if age < emitter.trail_delay:
        steps = age / emitter.trail_delay
    else:
        steps = min(1 + (age - emitter.trail_delay) * TRAIL_RATE, emitter.trail_length - 1.001)
    later, earlier = (
        trails[emitter.first_trail + int(steps)],
        trails[emitter.first_trail + int(steps) + 1],
    )
    return _between(later, earlier, steps - int(steps))


@inline
def _between(start: Record, end: Record, share: float) -> Floats:
    x, y, z = floats(start)
    return x + (end[0] - x) * share, y + (end[1] - y) * share, z + (end[2] - z) * share


@inline
def _position_q12(emitter: Record, birthplace: Floats, number: int, age: float) -> Vector:
    spot, scatter = _random(emitter, number, 0), _random(emitter, number, 1)
    if emitter.shape != Shape.BOX and emitter.shape != Shape.POINT:
        spot = _in_round_shape(emitter.shape, spot)
    mean = _between(emitter.velocity[0], emitter.velocity[1], age / emitter.lifetime / 2)
    extent, spread = emitter.extent, emitter.spread
    local = (
        spot[0] * extent[0] + (mean[0] + scatter[0] * spread[0]) * age,
        spot[1] * extent[1] + (mean[1] + scatter[1] * spread[1]) * age,
        spot[2] * extent[2] + (mean[2] + scatter[2] * spread[2]) * age,
    )
    turn, gravity, fall = emitter.rotation, emitter.gravity, age * age / 2
    return (
        int((birthplace[0] + float_dot(turn[0], local) + gravity[0] * fall) * 4096),
        int((birthplace[1] + float_dot(turn[1], local) + gravity[1] * fall) * 4096),
        int((birthplace[2] + float_dot(turn[2], local) + gravity[2] * fall) * 4096),
    )


@inline
def _shade(view: Record, surface: Record, emitter: Record, vertex: Record, life: float) -> None:
    color = _between(emitter.color[0], emitter.color[1], life)
    for i in range(3):
        vertex.albedo[i] = int(color[i]) * surface.tint_q16[i] + 0x8000 >> 16
        vertex.normal_q12[i] = view.rotation_q12[i, 1]
    if emitter.flat:
        near, far = emitter.fog_range_q12
        amount_q12 = min(max(vertex.z - near, 0) * FULL_FOG_Q12 // max(far - near, 1), FULL_FOG_Q12)
    else:
        amount_q12 = fog_amount_q12(view, vertex.z)
    apply_fog(view, surface, vertex, lit_color(view, surface, vertex), amount_q12)


@subroutine
def _draw_as_quad(
    canvas: Canvas, surface: Record, emitter: Record, corners: Corners, life: float
) -> None:
    """Fill in the other two corners and the texels, given the top left and the bottom right."""
    first, lower_left, upper_right, last = corners
    picture, (columns, rows) = surface.skin.levels[0], emitter.pages
    page = min(int(life * emitter.page_count), emitter.page_count - 1)
    column, row = page % columns, page // columns
    left, right = picture.width * column // columns, picture.width * (column + 1) // columns - 1
    top, bottom = picture.height * row // rows, picture.height * (row + 1) // rows - 1
    x, y, sx, sy = last.x, last.y, last.sx, last.sy
    if canvas.out.has_depth:
        measure_depth(canvas.viewpoint, first, surface.sort_bias_q12)
    for i in range(4):
        corner = corners[i]
        copy_record(corner, first)
        corner.u_q8, corner.v_q8 = (right if i & 2 else left) << 8, (bottom if i & 1 else top) << 8
    upper_right.x, upper_right.sx = last.x, last.sx = x, sx
    lower_left.y, lower_left.sy = last.y, last.sy = y, sy
    for corner in corners:
        corner.outcode = screen_outcode(canvas.viewpoint, corner.sx, corner.sy)
    if any_outcode(corners) & NEEDS_CUT:
        draw_piece(canvas, surface, corners, True)
    else:
        write_face(canvas, surface, corners, 4)


@inline
def _draw_particle(
    canvas: Canvas, surface: Record, emitter: Record, centre: Vector, life: float
) -> None:
    view, vertices, (x, y, z) = canvas.viewpoint, canvas.scratch.cluster_vertices, centre
    first, last, sizes = vertices[0], vertices[3], emitter.size
    half_width = int((sizes[0, 0] + (sizes[1, 0] - sizes[0, 0]) * life) * 2048)
    half_height = int((sizes[0, 1] + (sizes[1, 1] - sizes[0, 1]) * life) * 2048)
    project(view, first, (x - half_width, y - half_height, z))
    project(view, last, (x + half_width, y + half_height, z))
    if emitter.flat:
        last.sx, last.sy = max(last.sx, first.sx + 1), max(last.sy, first.sy + 1)
    if is_rejected((first, first, last, last)) or first.sx == last.sx or first.sy == last.sy:
        canvas.out.tally.rejected += 1
        return
    _shade(view, surface, emitter, first, life)
    if surface.textured or (first.outcode | last.outcode) & PAST_GUARD or not emitter.flat:
        _draw_as_quad(canvas, surface, emitter, (first, vertices[1], vertices[2], last), life)
        return
    depth_q12, color = z + surface.sort_bias_q12, int64(first.color)
    corner, size = (
        packets.position(first.sx, first.sy),
        packets.position(last.sx - first.sx, last.sy - first.sy),
    )
    front = nearness(view, depth_q12) if canvas.out.has_depth else 0
    outline = Outline(
        bucket_of(depth_q12 >> view.depth_shift),
        0,
        (corner, corner, corner, corner),
        (front, front, front, front),
    )
    write_plain(canvas, outline, int64(surface.blend), (color, color, color, color), size)


@kernel
def draw_particles(
    given: Canvas,
    emitters: NDArray[np.void],
    surfaces: NDArray[np.void],
    trails: NDArray[np.float64],
) -> None:
    """Add the packets of all living particles to the canvas's table."""
    canvas = for_kernels(given)
    view, tally = canvas.viewpoint, canvas.out.tally
    canvas.scratch.front, canvas.scratch.sort_farthest = -1, False
    for emitter in emitters:
        start, count = tally.words, emitter.count if emitter.layers & view.layers else 0
        tally.faces += count
        for i in range(count):
            age = emitter.newest_age + i * emitter.interval
            world = _position_q12(
                emitter, _birthplace(emitter, trails, age), emitter.newest - i, age
            )
            offset = subtract(world, vector(view.eye_q12))
            centre = gte.transform(matrix(view.rotation_q12), (0, 0, 0), offset, 12)
            if NEAR_Q12 <= centre[2] < view.draw_distance_q12:
                _draw_particle(
                    canvas, surfaces[emitter.surface], emitter, centre, age / emitter.lifetime
                )
            else:
                tally.rejected += 1
        emitter.words = tally.words - start
