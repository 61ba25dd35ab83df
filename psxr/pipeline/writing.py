"""Put single GP0 commands into the ordering table."""

from typing import NamedTuple

from psxr.gpu import packets
from psxr.gpu.packets import GOURAUD, POLYGON, QUAD, TEXTURED
from psxr.jit import inline
from psxr.jit.pointers import store
from psxr.jit.simd import interleave
from psxr.pipeline.table import Table, link_packet
from psxr.pipeline.vertex import Four


class Outline(NamedTuple):
    """What the passes of one face have in common."""

    bucket: int
    shape: int  # The QUAD and GOURAUD bits of the opcode.
    positions: Four
    nearness: Four


@inline
def _put_depths(out: Table, at: int, role: int, nearness: Four) -> None:
    if out.has_depth:
        out.nearness[at] = role
        store(out.nearness, at + 1, nearness)


@inline
def write_state(out: Table, bucket: int, opcode: int, argument: int) -> None:
    out.arena[link_packet(out, bucket, 1)] = packets.command(opcode, argument)


@inline
def write_polygon(
    out: Table, outline: Outline, options: int, colors: Four, texels: Four, role: int
) -> None:
    """A triangle's fourth corner lands past its end, which costs less than a branch."""
    bucket, shape, positions, nearness = outline
    count = 3 + (shape & QUAD != 0)
    shaded, textured = shape & GOURAUD != 0, options & TEXTURED != 0
    at = link_packet(out, bucket, count * (1 + shaded + textured) + (not shaded))
    out.tally.primitives += 1
    _put_depths(out, at, role, nearness)
    if shaded and textured:
        store(out.arena, at, interleave((colors, positions, texels)))
    elif shaded:
        store(out.arena, at, interleave((colors, positions)))
    elif textured:
        store(out.arena, at + 1, interleave((positions, texels)))
    else:
        store(out.arena, at + 1, positions)
    out.arena[at] = packets.command(POLYGON | shape | options, colors[0])


@inline
def write_rectangle(out: Table, outline: Outline, options: int, color: int, size: int) -> None:
    """A flat rectangle from the outline's first corner."""
    at = link_packet(out, outline.bucket, 3)
    out.tally.primitives += 1
    _put_depths(out, at, packets.NEW_FACE, outline.nearness)
    out.arena[at] = packets.command(packets.RECTANGLE | options, color)
    out.arena[at + 1], out.arena[at + 2] = outline.positions[0], size
