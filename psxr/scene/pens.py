"""Flat drawing through a HUD's zoom and shake."""

import itertools
from typing import NamedTuple

from psxr.camera import Effects
from psxr.gpu import packets, screen
from psxr.gpu.packets import command
from psxr.gpu.screen import Box, Ink, Source

Knot = tuple[int, int]  # A pixel and its texel.


class Pen(NamedTuple):
    """Draws as `gpu.screen` does, enlarged about the middle of its area and moved."""

    area: Box
    zoom: float = 1
    shift: tuple[float, float] = (0, 0)

    @classmethod
    def through(cls, hud: Effects | None, area: Box) -> "Pen":
        if hud is None:
            return cls(area)
        jolt = hud.jolt
        return cls(area, hud.zoom, (jolt.right, -jolt.up) if jolt else (0, 0))

    def line(self, start: tuple[int, int], end: tuple[int, int], ink: Ink) -> list[int]:
        return screen.line(self._point(*start), self._point(*end), ink, self.area)

    def rectangle(self, box: Box, ink: Ink) -> list[int]:
        return screen.rectangle(self._box(box), ink, self.area)

    def sprite(self, box: Box, source: Source, ink: Ink) -> list[int]:
        drawn = self._box(box)
        if drawn[2:] == box[2:]:
            return screen.sprite(drawn, source, ink, self.area)
        # The GPU cannot scale a rectangle, so this takes quads.
        red, green, blue = ((channel + 1) // 2 for channel in ink.color)
        opcode = packets.POLYGON | packets.QUAD | packets.TEXTURED
        opcode |= packets.BLENDED * (ink.blend is not None)
        attributes = source.palette, source.page | packets.blending(ink.blend or 0), 0, 0
        across, down = (
            _spans(first, box[2 + axis], drawn[axis::2], self.area[axis::2])
            for axis, first in enumerate((source.u, source.v))
        )
        words = [command(packets.DRAW_MODE, 0)]
        for rows, columns in itertools.product(down, across):
            words.append(command(opcode, packets.color(red, green, blue)))
            corners = itertools.product(rows, columns)
            for ((y, v), (x, u)), attribute in zip(corners, attributes, strict=True):
                words += packets.position(x, y), packets.texel(u, v, attribute)
        return words

    def _point(self, x: int, y: int) -> tuple[int, int]:
        left, top, width, height = self.area
        growth, (right, down) = self.zoom - 1, self.shift
        return (
            x + round((x - left - width / 2) * growth + right),
            y + round((y - top - height / 2) * growth + down),
        )

    def _box(self, box: Box) -> Box:
        if self.zoom == 1 and self.shift == (0, 0):
            return box
        x, y, width, height = box
        (left, top), (right, bottom) = self._point(x, y), self._point(x + width, y + height)
        return left, top, right - left, bottom - top


def _spans(
    first: int, texels: int, drawn: tuple[int, ...], clip: tuple[int, ...]
) -> list[tuple[Knot, Knot]]:
    """The quads along one axis. `drawn` and `clip` are each a start and a length."""
    (start, pixels), last = drawn, first + texels - 1
    knots = [(start, first), (start + pixels, min(last + 1, 255))]
    if half := pixels // (2 * texels):
        # A corner's UV means its texel's middle, so the outer halves need quads of their own.
        knots[1:] = (start + half, first), (start + pixels - half, last), (start + pixels, last)
    spans = []
    for (a, a_texel), (b, b_texel) in itertools.pairwise(knots):
        ends = max(a, clip[0]), min(b, clip[0] + clip[1])
        if ends[0] < ends[1]:
            low, high = ((x, a_texel + (b_texel - a_texel) * (x - a) // (b - a)) for x in ends)
            spans.append((low, high))
    return spans
