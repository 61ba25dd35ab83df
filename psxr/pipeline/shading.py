"""Light and fog at a vertex."""

import numpy as np

from psxr import gte
from psxr.fixed import Vector, subtract
from psxr.gpu import packets
from psxr.jit import inline, out_of_line, subroutine
from psxr.pipeline.canvas import Canvas
from psxr.pipeline.depth import nearness
from psxr.pipeline.records import Record, float_dot, floats, matrix, vector
from psxr.pipeline.surface import Fogging, Lighting
from psxr.pipeline.vertex import position

FULL_FOG_Q12 = 4096


@inline
def fog_amount_q12(view: Record, depth_q12: int) -> int:
    """Linear in 1/z, as the GTE's depth cue is, and so exact across a face between its limits."""
    if depth_q12 <= view.fog_near_q12:
        return 0
    if depth_q12 >= view.fog_far_q12:
        return FULL_FOG_Q12
    return int(view.fog_dqb - view.fog_dqa // depth_q12 >> 8)


@subroutine
def _point_light_q12(view: Record, vertex: Record, from_any_side: bool) -> Vector:
    red = green = blue = 0
    normal = floats(vertex.normal_q12)
    for i in range(view.point_light_count):
        light = view.point_lights[i]
        offset = floats(subtract(vector(light.position_q12), position(vertex)))
        squared = float_dot(offset, offset)
        if squared < light.range_q12 * light.range_q12:
            distance = np.sqrt(squared) + 1
            facing_q12 = 4096.0 if from_any_side else float_dot(offset, normal) / distance
            strength_q12 = int(max(facing_q12, 0.0) * max(1 - distance / light.range_q12, 0.0))
            red += light.color_q12[0] * strength_q12 >> 12
            green += light.color_q12[1] * strength_q12 >> 12
            blue += light.color_q12[2] * strength_q12 >> 12
    return red, green, blue


@inline
def lit_color(view: Record, surface: Record, vertex: Record) -> Vector:
    if surface.lighting == Lighting.NONE:
        return vector(vertex.albedo)
    directions, colors = matrix(view.light_directions_q12), matrix(view.light_colors_q12)
    light = gte.light(directions, colors, vector(view.ambient_q12), vector(vertex.normal_q12))
    if view.point_light_count:
        extra = _point_light_q12(view, vertex, surface.lighting == Lighting.CARD)
        light = light[0] + extra[0], light[1] + extra[1], light[2] + extra[2]
    (red, green, blue), glow = gte.shade(vector(vertex.albedo), light), vector(surface.emissive)
    return min(red + glow[0], 255), min(green + glow[1], 255), min(blue + glow[2], 255)


@inline
def apply_fog(
    view: Record, surface: Record, vertex: Record, color: Vector, amount_q12: int
) -> None:
    haze = black = (0, 0, 0)
    if amount_q12 and surface.fogging != Fogging.NONE:
        fog = vector(view.fog_color)
        color = gte.depth_cue(color, fog if surface.fogging == Fogging.MIX else black, amount_q12)
        # A half-transparent face lets through half of the fog behind it, and adds the rest.
        haze = gte.depth_cue(black, fog, amount_q12 >> (surface.fogging == Fogging.OVERLAID))
    vertex.color, vertex.haze = packets.color(*color), packets.color(*haze)
    vertex.fog_q12 = amount_q12


@inline
def shade_inline(canvas: Canvas, surface: Record, vertex: Record) -> None:
    """Work out a vertex's packet colours from its albedo, normal and position."""
    view = canvas.viewpoint
    color = lit_color(view, surface, vertex)
    apply_fog(view, surface, vertex, color, fog_amount_q12(view, vertex.z))
    if canvas.out.has_depth:
        vertex.nearness = nearness(view, vertex.z + surface.sort_bias_q12)


shade = out_of_line(shade_inline)
