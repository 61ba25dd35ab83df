"""Other pictures of an ordering table: its outlines, its overdraw and its buckets."""

import enum

import numpy as np
from numpy.typing import NDArray

from psxr.gpu import packets
from psxr.gpu.packets import (
    BLENDED,
    END,
    GOURAUD,
    LINE,
    LINK_WORDS,
    POLYGON,
    QUAD,
    RECTANGLE,
    TEXTURED,
    command,
)
from psxr.jit import inline, int64, kernel
from psxr.pipeline.table import DrawList

_WORDS_A_PRIMITIVE = 12
_OUTLINE = 0x80FFC0
_ONE_LAYER = 0x081830  # Red fills up at six layers, green at eleven and blue at thirty-one.
_BUCKETS_A_HUE = 128


class DebugView(enum.IntEnum):
    WIREFRAME = 0
    OVERDRAW = 1
    BUCKETS = 2


def debug_commands(out: DrawList, view: DebugView) -> NDArray[np.uint32]:
    words = np.empty(1 + _WORDS_A_PRIMITIVE * int(out.tally["primitives"][0]), np.uint32)
    words[0] = command(packets.DRAW_MODE, packets.blending(packets.Blend.ADD))
    return words[: 1 + _redraw(out, int(view), words[1:])]


@inline
def _hue(bucket: int) -> int:
    rise = bucket % _BUCKETS_A_HUE * 256 // _BUCKETS_A_HUE
    pair = 255 - rise | rise << 8
    turned = pair << bucket // _BUCKETS_A_HUE % 3 * 8
    return (turned | turned >> 24) & 0xFFFFFF


@inline
def _corners(words: NDArray[np.uint32]) -> tuple[int, int, int, int]:
    opcode = int64(words[0]) >> 24
    if opcode & RECTANGLE == RECTANGLE:
        corner, size = int64(words[1]), int64(words[2])
        left, top = corner & 0xFFFF, corner >> 16
        right, bottom = left + (size & 0xFFFF), top + (size >> 16)
        return (
            corner,
            packets.position(right, top),
            packets.position(left, bottom),
            packets.position(right, bottom),
        )
    stride = 1 + (opcode & GOURAUD != 0) + (opcode & TEXTURED != 0)
    last = 1 + stride * (3 if opcode & QUAD else 2)
    return (
        int64(words[1]),
        int64(words[1 + stride]),
        int64(words[1 + 2 * stride]),
        int64(words[last]),
    )


@kernel
def _redraw(out: DrawList, view: int, words: NDArray[np.uint32]) -> int:
    count = 0
    for bucket in range(len(out.heads) - 1, -1, -1):
        link = out.heads[bucket]
        while link != END:
            packet, link = out.arena[link + LINK_WORDS :], out.arena[link]
            if packet[0] >> 24 >= packets.COPY:
                continue
            a, b, c, d = _corners(packet)
            if view == DebugView.WIREFRAME:
                for start, end in ((a, b), (b, d), (d, c), (c, a)):
                    words[count], words[count + 1], words[count + 2] = (
                        command(LINE, _OUTLINE),
                        start,
                        end,
                    )
                    count += 3
                continue
            if view == DebugView.OVERDRAW:
                first = command(POLYGON | QUAD | BLENDED, _ONE_LAYER)
            else:
                first = command(POLYGON | QUAD, _hue(bucket))
            for word in (first, a, b, c, d):
                words[count] = word
                count += 1
    return count
