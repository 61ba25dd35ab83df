"""Flat drawing through a HUD's zoom and shake."""

from typing import NamedTuple

from psxr.camera import Effects
from psxr.gpu import packets, screen
from psxr.gpu.packets import command
from psxr.gpu.screen import Box, Ink, Source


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
        # The GPU cannot scale a rectangle, so this takes a quad.
        if not (shown := screen.intersection(drawn, self.area)):
            return []
        red, green, blue = ((channel + 1) // 2 for channel in ink.color)
        opcode = packets.POLYGON | packets.QUAD | packets.TEXTURED
        opcode |= packets.BLENDED * (ink.blend is not None)
        words = [command(packets.DRAW_MODE, 0), command(opcode, packets.color(red, green, blue))]
        attributes = source.palette, source.page | packets.blending(ink.blend or 0), 0, 0
        for corner, attribute in enumerate(attributes):
            x, y = shown[0] + shown[2] * (corner & 1), shown[1] + shown[3] * (corner >> 1)
            u = _texel(source.u, box[2], x - drawn[0], drawn[2])
            v = _texel(source.v, box[3], y - drawn[1], drawn[3])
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


def _texel(first: int, texels: int, pixel: int, pixels: int) -> int:
    """The GPU rounds to the nearest texel, so an enlarged sprite must end on its own last one."""
    return min(first + pixel * (texels - (pixels > texels)) // pixels, 255)
