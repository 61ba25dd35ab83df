"""The packets that draw one shaded face, with the extra passes that advanced fog takes.

A bucket draws its newest packet first, so every sequence here is written from its end backwards.
"""

from psxr.gpu import packets
from psxr.gpu.packets import (
    BLENDED,
    DRAW_MODE,
    GOURAUD,
    MASK_MODE,
    NEW_FACE,
    NEXT_PASS,
    QUAD,
    SET_MASK,
    TEST_MASK,
    TEXTURE_WINDOW,
    TEXTURED,
    Blend,
)
from psxr.jit import inline, int64, out_of_line, subroutine
from psxr.jit.shuffles import each
from psxr.jit.simd import I32X4, Number, smallest, splat
from psxr.pipeline.canvas import Canvas
from psxr.pipeline.depth import BEHIND_EVERYTHING, corner_nearness
from psxr.pipeline.records import Record
from psxr.pipeline.sorting import sort_depth_q12
from psxr.pipeline.surface import OPAQUE, Fogging
from psxr.pipeline.table import BACKDROP_BUCKET, Table, bucket_of
from psxr.pipeline.texels import face_texels, repeats_too_often
from psxr.pipeline.vertex import Corners, Four, depth_range, screen_box
from psxr.pipeline.writing import Outline, write_polygon, write_rectangle, write_state

ADD = int(Blend.ADD)


@subroutine
def write_mask_mode(out: Table, bucket: int, mode: int) -> None:
    write_state(out, bucket, MASK_MODE, mode)


@inline
def write_blend_mode(canvas: Canvas, bucket: int, blend: int) -> None:
    """Untextured primitives carry no page, so they take their blend from the register."""
    mode = canvas.viewpoint.draw_mode | packets.blending(blend)
    write_state(canvas.out, bucket, DRAW_MODE, mode)


@subroutine
def write_untextured(out: Table, outline: Outline, options: int, colors: Four, role: int) -> None:
    write_polygon(out, outline, options & BLENDED, colors, colors, role)


@inline
def _write_textured(
    out: Table, outline: Outline, options: int, colors: Four, mapped: tuple[Four, int], role: int
) -> None:
    texels, window = mapped
    if window:
        write_state(out, outline.bucket, TEXTURE_WINDOW, 0)
    write_polygon(out, outline, TEXTURED | options, colors, texels, role)
    if window:
        write_state(out, outline.bucket, TEXTURE_WINDOW, window)


@inline
def write_plain_inline(
    canvas: Canvas, outline: Outline, blend: int, colors: Four, size: int
) -> None:
    """An untextured polygon or, given a size, a rectangle."""
    out, marks = canvas.out, canvas.viewpoint.marks_pixels
    options = 0 if blend == OPAQUE else BLENDED
    if marks:
        write_mask_mode(out, outline.bucket, 0)
    if size:
        write_rectangle(out, outline, options, colors[0], size)
    else:
        write_polygon(out, outline, options, colors, colors, NEW_FACE)
    if marks:
        write_mask_mode(out, outline.bucket, SET_MASK)
    if blend != OPAQUE:
        write_blend_mode(canvas, outline.bucket, blend)


write_plain = out_of_line(write_plain_inline)


@inline
def mean_color(surface: Record, color: Number, haze: Number) -> Number:
    """The colour that a vertex would have if all texels were alike, with its fog."""
    haze = haze * (surface.fogging >= Fogging.UNDERLAID)
    haze = haze << (surface.fogging == Fogging.OVERLAID)  # Blending will halve it again.
    mean = color & 0
    for i in range(3):
        channel = ((color >> 8 * i & 255) * surface.mean_color[i] >> 7) + (haze >> 8 * i & 255)
        mean = mean | smallest(channel, 255) << 8 * i
    return mean


@subroutine
def _write_fog_on_texels(canvas: Canvas, outline: Outline, corners: Corners) -> None:
    """The end of the MASKED sequence: only the texels just drawn have a clear mask bit."""
    out, mark = canvas.out, SET_MASK * canvas.viewpoint.marks_pixels
    write_mask_mode(out, outline.bucket, 0)
    write_untextured(out, outline, BLENDED, each(corners, "haze"), NEXT_PASS)
    write_mask_mode(out, outline.bucket, TEST_MASK | mark)


@subroutine
def _write_mask_over_face(canvas: Canvas, outline: Outline) -> None:
    """The start of the MASKED sequence: adding black sets the mask bit and changes no colour."""
    out = canvas.out
    write_mask_mode(out, outline.bucket, 0)
    write_untextured(out, outline, BLENDED, splat(I32X4, 0), NEW_FACE)
    write_mask_mode(out, outline.bucket, SET_MASK)
    write_blend_mode(canvas, outline.bucket, ADD)


@subroutine
def _write_fog_by_stencil(out: Table, surface: Record, outline: Outline, corners: Corners) -> None:
    mapped = face_texels(surface.fog_skin, surface.repeats, corners, ADD)
    # The stencil is white, and a texel shows at full strength where the colour is 128.
    halved = each(corners, "haze") >> 1 & 0x7F7F7F
    _write_textured(out, outline, BLENDED, halved, mapped, NEXT_PASS)


@subroutine
def _include_in_haze_box(box: Record, corners: Corners, count: int) -> None:
    left, top, right, bottom = screen_box(corners)
    bounds = box.bounds
    bounds.left, bounds.right = min(bounds.left, left), max(bounds.right, right)
    bounds.top, bounds.bottom = min(bounds.top, top), max(bounds.bottom, bottom)
    box.nearest_q12 = min(box.nearest_q12, depth_range(corners)[0])
    box.corners += count
    for i in range(count):
        box.total_q12 += corners[i].fog_q12


@inline
def _outline(canvas: Canvas, surface: Record, corners: Corners, count: int) -> Outline:
    a, b, c, d = corners
    depth_q12 = sort_depth_q12(canvas.scratch, corners, count) + surface.sort_bias_q12
    bucket = bucket_of(depth_q12 >> canvas.viewpoint.depth_shift)
    depths = splat(I32X4, BEHIND_EVERYTHING)
    if surface.backdrop:
        bucket = BACKDROP_BUCKET
    elif canvas.out.has_depth:
        depths = corner_nearness(canvas.viewpoint, corners, canvas.scratch.layering)
    one_color = (
        surface.flat_packets
        and a.color == b.color == c.color == d.color
        and a.haze == b.haze == c.haze == d.haze
    )
    positions = packets.position(each(corners, "sx"), each(corners, "sy"))
    return Outline(bucket, QUAD * (count == 4) | GOURAUD * (not one_color), positions, depths)


@inline
def is_ordinary(surface: Record) -> bool:
    """Does each face take one plain textured packet, and at most one more under it for fog?"""
    fogging = surface.fogging
    return bool(
        surface.textured
        and surface.blend == OPAQUE
        and not (surface.repeats or surface.averages or surface.flat_packets)
        and not (surface.backdrop or surface.double_sided)
        and (fogging <= Fogging.MIX or fogging == Fogging.UNDERLAID)
    )


@inline
def write_face_inline(canvas: Canvas, surface: Record, corners: Corners, count: int) -> None:
    """Write a triangle or quad whose corners are shaded and within the GPU's reach."""
    out, outline = canvas.out, _outline(canvas, surface, corners, count)
    (a, b, c, d), colors = corners, each(corners, "color")
    averaged = surface.averages and repeats_too_often(surface.skin, corners)
    if averaged:
        colors = mean_color(surface, colors, each(corners, "haze"))
    if averaged or not surface.textured:
        write_plain(canvas, outline, int64(surface.blend), colors, 0)
        return
    fogging, skin, blend = surface.fogging, surface.skin, int64(surface.blend)
    options, role = BLENDED * (blend != OPAQUE), NEW_FACE
    if fogging == Fogging.QUICK:
        skin = surface.fog_skin
        _include_in_haze_box(canvas.scratch.haze_box, corners, count)
    elif fogging < Fogging.QUICK or not a.fog_q12 | b.fog_q12 | c.fog_q12 | d.fog_q12:
        fogging = Fogging.NONE.value
    elif fogging == Fogging.UNDERLAID:
        blend, options, role = ADD, BLENDED, NEXT_PASS
    elif fogging == Fogging.MASKED:
        skin, blend, role = surface.fog_skin, ADD, NEXT_PASS  # Its page keeps the last pass adding.
        _write_fog_on_texels(canvas, outline, corners)
    elif fogging == Fogging.OVERLAID:
        _write_fog_by_stencil(out, surface, outline, corners)

    mapped = face_texels(skin, surface.repeats, corners, max(blend, 0))
    _write_textured(out, outline, options, colors, mapped, role)

    if fogging == Fogging.UNDERLAID:
        write_polygon(out, outline, 0, each(corners, "haze"), colors, NEW_FACE)
    elif fogging == Fogging.MASKED:
        _write_mask_over_face(canvas, outline)


write_face = out_of_line(write_face_inline)
