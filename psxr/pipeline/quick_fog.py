"""Quick fog: one additive quad over an object, in place of a second pass for each of its faces.

Only the object's own pixels have a clear mask bit, so the quad leaves no box around it.
"""

from psxr import gte
from psxr.gpu import packets
from psxr.gpu.packets import BLENDED, NEW_FACE, QUAD, SET_MASK, TEST_MASK
from psxr.jit import inline, int64, subroutine
from psxr.jit.shuffles import lanes
from psxr.jit.simd import I32X4, splat
from psxr.pipeline.canvas import Canvas
from psxr.pipeline.depth import nearness
from psxr.pipeline.passes import ADD, write_blend_mode, write_mask_mode, write_untextured
from psxr.pipeline.records import Record, lanes_of
from psxr.pipeline.shading import color_word
from psxr.pipeline.table import bucket_of
from psxr.pipeline.view import UNLIMITED
from psxr.pipeline.writing import Outline


@inline
def empty_haze_box(box: Record) -> None:
    box.bounds.left = box.bounds.top = box.nearest_q12 = UNLIMITED
    box.bounds.right = box.bounds.bottom = -UNLIMITED
    box.total_q12 = box.corners = 0


@subroutine
def write_haze_box(canvas: Canvas, sort_bias_q12: int) -> None:
    view, box = canvas.viewpoint, canvas.scratch.haze_box
    haze = gte.depth_cue(splat(I32X4, 0), lanes_of(view.fog_color), box.total_q12 // box.corners)
    color, bounds, depth_q12 = color_word(haze), box.bounds, box.nearest_q12 + sort_bias_q12
    xs = lanes(I32X4, (bounds.left, bounds.right, bounds.left, bounds.right))
    ys = lanes(I32X4, (bounds.top, bounds.top, bounds.bottom, bounds.bottom))
    bucket = max(bucket_of(depth_q12 >> view.depth_shift) - 1, 0)
    front = nearness(view, depth_q12 * 24 // 25)
    outline = Outline(bucket, QUAD, packets.position(xs, ys), splat(I32X4, front))
    write_mask_mode(canvas.out, bucket, 0)
    write_untextured(canvas.out, outline, BLENDED, splat(I32X4, color), NEW_FACE)
    write_blend_mode(canvas, bucket, ADD)
    # Setting the bit too keeps the next object's quad from fogging these pixels again.
    write_mask_mode(canvas.out, bucket, int64(TEST_MASK | SET_MASK))
