"""Find which of a cluster's faces may be seen, several at a time and with no branch.

The tests are those that single faces use, run on vectors with a face in each lane.
"""

from typing import NamedTuple

from psxr.jit import inline, subroutine
from psxr.jit.pointers import Pointer, advance, pointer, store
from psxr.jit.shuffles import lanes
from psxr.jit.simd import I16, I32, Vector, convert, largest, splat, where
from psxr.pipeline.canvas import CLUSTER_FACES, FACES_AT_ONCE, Canvas
from psxr.pipeline.cut import facing
from psxr.pipeline.records import Record
from psxr.pipeline.subdivide import is_tiny
from psxr.pipeline.vertex import NEEDS_CUT, any_outcode, is_rejected, length_px

OUT_OF_REACH_PX = 0x7FFF  # In place of the length of a face that has to be cut.

_UNSEEN, _CANDIDATE, _REJECTED = 0, 1, 2 * CLUSTER_FACES  # One sum counts both kinds.


class _Spots(NamedTuple):
    """The same corner of several faces."""

    sx: Vector
    sy: Vector
    outcode: Vector


@inline
def spot_of(vertex: Record) -> int:
    """A vertex's pixel and outcode in 32 bits. A pixel that does not fit needs a cut anyway."""
    return int(vertex.sx << 20 | (vertex.sy & 0xFFF) << 8 | vertex.outcode)


@inline
def _gather(spots: Pointer, faces: Pointer, corner: int) -> _Spots:
    def spot(face: int) -> int:
        return int(spots[pointer(faces[face].corners)[corner]])

    words = lanes(I32, (spot(0), spot(1), spot(2), spot(3), spot(4), spot(5), spot(6), spot(7)))
    sx, sy = convert(I16, words >> 16) >> 4, convert(I16, words >> 4) >> 4
    return _Spots(sx, sy, convert(I16, words))


@inline
def _widened(spots: _Spots) -> _Spots:
    return _Spots(convert(I32, spots.sx), convert(I32, spots.sy), spots.outcode)


@inline
def _survey_group(canvas: Canvas, faces: Pointer, first: int, double_sided: bool) -> None:
    spots, survey = pointer(canvas.scratch.spots), canvas.scratch.survey
    a, b = _gather(spots, advance(faces, first), 0), _gather(spots, advance(faces, first), 1)
    c, d = _gather(spots, advance(faces, first), 2), _gather(spots, advance(faces, first), 3)
    abc, cbd = facing(canvas, (_widened(a), _widened(b), _widened(c), _widened(d)))
    needs_cut = any_outcode((a, b, c, d)) & NEEDS_CUT != 0
    span_px = where(needs_cut, splat(I16, OUT_OF_REACH_PX), length_px((a, b, c, d)))
    shows = (abc | cbd != 0) if double_sided else (largest(abc, cbd) > 0)
    verdict = where(is_tiny(canvas.viewpoint, span_px), splat(I16, _UNSEEN), splat(I16, _CANDIDATE))
    verdict = where(shows, splat(I16, _CANDIDATE), verdict)
    verdict = where(is_rejected((a, b, c, d)), splat(I16, _REJECTED), verdict)
    store(pointer(survey.first_areas), first, abc)
    store(pointer(survey.second_areas), first, cbd)
    store(pointer(survey.lengths_px), first, span_px)
    store(pointer(survey.verdicts), first, verdict)


@subroutine
def list_candidates(canvas: Canvas, faces: Pointer, face_count: int, double_sided: bool) -> int:
    """Fill in the scratch survey, and return how many faces are left in it."""
    for first in range(0, face_count, FACES_AT_ONCE):
        _survey_group(canvas, faces, first, double_sided)
    survey, counts = canvas.scratch.survey, 0
    for i in range(face_count):
        pointer(survey.candidates)[counts & _REJECTED - 1] = i
        counts += pointer(survey.verdicts)[i]
    rejected, count = counts // _REJECTED, counts & _REJECTED - 1
    canvas.out.tally.rejected += rejected
    canvas.out.tally.back_faces += face_count - rejected - count
    return count
