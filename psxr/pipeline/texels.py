"""From fractional texture coordinates to the whole, 8-bit ones in a packet."""

from psxr.gpu import packets
from psxr.jit.linked import inline
from psxr.pipeline.records import Record, widen
from psxr.pipeline.vertex import Corners

Four = tuple[int, int, int, int]


@inline
def _shifted(values: Four, shift: int, base: int) -> Four:
    a, b, c, d = values
    return (a >> shift) + base, (b >> shift) + base, (c >> shift) + base, (d >> shift) + base


@inline
def _from_first_tile(values_q8: Four, shift: int, tile: int) -> Four:
    """Texels counted from the start of the tile that holds the lowest."""
    return _shifted(values_q8, shift, -(min(values_q8) >> shift & -tile))


@inline
def face_texels(skin: Record, repeats: bool, corners: Corners, blend: int) -> tuple[Four, int]:
    """The UV words of a face, with its palette and page, and the texture window that it needs."""
    a, b, c, d = corners
    us_q8 = widen(a.u_q8), widen(b.u_q8), widen(c.u_q8), widen(d.u_q8)
    vs_q8 = widen(a.v_q8), widen(b.v_q8), widen(c.v_q8), widen(d.v_q8)
    level = skin.levels[0]
    us, vs = _shifted(us_q8, widen(8), widen(level.u)), _shifted(vs_q8, widen(8), widen(level.v))
    # A face can span 255 texels. One that repeats more often has texels smaller than pixels, so
    # it takes a smaller copy, and past the smallest simply repeats it less often.
    tries, last = 0, skin.level_count - 1
    while repeats:
        level, squeeze = skin.levels[min(tries, last)], max(tries - last, 0)
        us = _from_first_tile(us_q8, level.shift[0] + squeeze, widen(level.width))
        vs = _from_first_tile(vs_q8, level.shift[1] + squeeze, widen(level.height))
        if max(max(us), max(vs)) <= 255:
            break
        tries += 1
    words = (
        packets.texel(us[0], vs[0], widen(skin.palette)),
        packets.texel(us[1], vs[1], level.page | packets.blending(blend)),
        packets.texel(us[2], vs[2], widen(0)),
        packets.texel(us[3], vs[3], widen(0)),
    )
    return words, widen(level.window)
