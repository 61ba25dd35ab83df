"""From fractional texture coordinates to the whole, 8-bit ones in a packet."""

from psxr.gpu import packets
from psxr.jit import inline
from psxr.jit.shuffles import each, greatest, lanes, least
from psxr.jit.simd import I32X4, largest
from psxr.pipeline.records import Record
from psxr.pipeline.vertex import Corners, Four


@inline
def _from_first_tile(values_q8: Four, shift: int, tile: int) -> Four:
    """Texels counted from the start of the tile that holds the lowest."""
    return (values_q8 >> shift) - (least(values_q8) >> shift & -tile)


@inline
def repeats_too_often(skin: Record, corners: Corners) -> bool:
    """Would a face span more texels than a packet can, even in the smallest copy?"""
    us_q8, vs_q8 = each(corners, "u_q8"), each(corners, "v_q8")
    level = skin.levels[skin.level_count - 1]
    across = greatest(us_q8) - least(us_q8) >> level.shift[0]
    down = greatest(vs_q8) - least(vs_q8) >> level.shift[1]
    return bool(largest(across, down) + largest(level.width, level.height) > 255)


@inline
def face_texels(skin: Record, repeats: bool, corners: Corners, blend: int) -> tuple[Four, int]:
    """The UV words of a face, with its palette and page, and the texture window that it needs."""
    us_q8, vs_q8, level = each(corners, "u_q8"), each(corners, "v_q8"), skin.levels[0]
    us, vs = (us_q8 >> 8) + level.u, (vs_q8 >> 8) + level.v
    # A face can span 255 texels. One that repeats more often has texels smaller than pixels, so
    # it takes a smaller copy, and past the smallest simply repeats it less often.
    tries, last = 0, skin.level_count - 1
    while repeats:
        level, squeeze = skin.levels[min(tries, last)], max(tries - last, 0)
        us = _from_first_tile(us_q8, level.shift[0] + squeeze, level.width)
        vs = _from_first_tile(vs_q8, level.shift[1] + squeeze, level.height)
        if greatest(largest(us, vs)) <= 255:
            break
        tries += 1
    attributes = lanes(I32X4, (skin.palette, level.page | packets.blending(blend)))
    return packets.texel(us, vs, attributes), level.window if repeats else 0
