"""From fractional texture coordinates to the whole, 8-bit ones in a packet."""

from psxr.gpu import packets
from psxr.jit import inline, int64
from psxr.pipeline.records import Record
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
def _texels_q8(corners: Corners) -> tuple[Four, Four]:
    a, b, c, d = corners
    us = int64(a.u_q8), int64(b.u_q8), int64(c.u_q8), int64(d.u_q8)
    return us, (int64(a.v_q8), int64(b.v_q8), int64(c.v_q8), int64(d.v_q8))


@inline
def repeats_too_often(skin: Record, corners: Corners) -> bool:
    """Would a face span more texels than a packet can, even in the smallest copy?"""
    (us_q8, vs_q8), level = _texels_q8(corners), skin.levels[skin.level_count - 1]
    spans = max(us_q8) - min(us_q8) >> level.shift[0], max(vs_q8) - min(vs_q8) >> level.shift[1]
    return bool(max(spans) + max(level.width, level.height) > 255)


@inline
def face_texels(skin: Record, repeats: bool, corners: Corners, blend: int) -> tuple[Four, int]:
    """The UV words of a face, with its palette and page, and the texture window that it needs."""
    (us_q8, vs_q8), level = _texels_q8(corners), skin.levels[0]
    us, vs = _shifted(us_q8, 8, int64(level.u)), _shifted(vs_q8, 8, int64(level.v))
    # A face can span 255 texels. One that repeats more often has texels smaller than pixels, so
    # it takes a smaller copy, and past the smallest simply repeats it less often.
    tries, last = 0, skin.level_count - 1
    while repeats:
        level, squeeze = skin.levels[min(tries, last)], max(tries - last, 0)
        us = _from_first_tile(us_q8, level.shift[0] + squeeze, int64(level.width))
        vs = _from_first_tile(vs_q8, level.shift[1] + squeeze, int64(level.height))
        if max(max(us), max(vs)) <= 255:
            break
        tries += 1
    words = (
        packets.texel(us[0], vs[0], int64(skin.palette)),
        packets.texel(us[1], vs[1], level.page | packets.blending(blend)),
        packets.texel(us[2], vs[2], 0),
        packets.texel(us[3], vs[3], 0),
    )
    return words, int64(level.window)
