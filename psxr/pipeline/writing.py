"""Put single GP0 commands into the ordering table."""

from typing import NamedTuple

from psxr.gpu import packets
from psxr.gpu.packets import GOURAUD, POLYGON, QUAD, TEXTURED
from psxr.jit import inline
from psxr.jit.pointers import store
from psxr.jit.shuffles import interleave
from psxr.pipeline.table import Table, link_packet
from psxr.pipeline.vertex import Four


class Outline(NamedTuple):
    """What the passes of one face have in common."""

    bucket: int
    shape: int  # The QUAD and GOURAUD bits of the opcode.
    positions: Four
    nearness: Four


@inline
def _link_primitive(out: Table, outline: Outline, words: int, role: int) -> int:
    out.tally.primitives += 1
    at = link_packet(out, outline.bucket, words)
    if out.has_depth:
        before = at - packets.LINK_WORDS - packets.DEPTH_WORDS
        out.arena[before] = role
        store(out.arena, before + 1, outline.nearness)
    return at


@inline
def write_state(out: Table, bucket: int, opcode: int, argument: int) -> None:
    out.arena[link_packet(out, bucket, 1)] = packets.command(opcode, argument)


@inline
def write_polygon(
    out: Table, outline: Outline, options: int, colors: Four, texels: Four, role: int
) -> None:
    """A triangle's fourth corner lands past its end, which costs less than a branch."""
    shape, positions = outline.shape, outline.positions
    count = 3 + (shape & QUAD != 0)
    shaded, textured = shape & GOURAUD != 0, options & TEXTURED != 0
    at = _link_primitive(out, outline, count * (1 + shaded + textured) + (not shaded), role)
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
    at = _link_primitive(out, outline, 3, packets.NEW_FACE)
    out.arena[at] = packets.command(packets.RECTANGLE | options, color)
    out.arena[at + 1], out.arena[at + 2] = outline.positions[0], size
