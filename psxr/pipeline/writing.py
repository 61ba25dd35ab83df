"""Put single GP0 commands into the ordering table."""

from typing import NamedTuple

from psxr.gpu import packets
from psxr.gpu.packets import GOURAUD, POLYGON, QUAD, TEXTURED
from psxr.jit import inline
from psxr.pipeline.table import Table, link_packet
from psxr.pipeline.texels import Four


class Outline(NamedTuple):
    """What the passes of one face have in common."""

    bucket: int
    shape: int  # The QUAD and GOURAUD bits of the opcode.
    positions: Four
    nearness: Four


@inline
def _put(out: Table, index: int, word: int) -> int:
    out.arena[index] = word
    return index + 1


@inline
def _put_depth(out: Table, index: int, value: int) -> None:
    if out.has_depth:
        out.nearness[index] = value


@inline
def write_state(out: Table, bucket: int, opcode: int, argument: int) -> None:
    _put(out, link_packet(out, bucket, 1), packets.command(opcode, argument))


@inline
def write_polygon(
    out: Table, outline: Outline, options: int, colors: Four, texels: Four, role: int
) -> None:
    count = 4 if outline.shape & QUAD else 3
    shaded, textured = outline.shape & GOURAUD != 0, options & TEXTURED != 0
    at = link_packet(out, outline.bucket, count * (1 + shaded + textured) + (not shaded))
    out.tally.primitives += 1
    _put_depth(out, at, role)
    at = _put(out, at, packets.command(POLYGON | outline.shape | options, colors[0]))
    for i in range(4):  # A constant count, so that the loop unrolls.
        if i < count:
            if shaded and i > 0:
                at = _put(out, at, colors[i])
            _put_depth(out, at, outline.nearness[i])
            at = _put(out, at, outline.positions[i])
            if textured:
                at = _put(out, at, texels[i])


@inline
def write_rectangle(out: Table, outline: Outline, options: int, color: int, size: int) -> None:
    """A flat rectangle from the outline's first corner."""
    at = link_packet(out, outline.bucket, 3)
    out.tally.primitives += 1
    _put_depth(out, at, packets.NEW_FACE)
    at = _put(out, at, packets.command(packets.RECTANGLE | options, color))
    _put_depth(out, at, outline.nearness[0])
    _put(out, _put(out, at, outline.positions[0]), size)
