"""Textures into VRAM."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from psxr.assets.textures import palettes, pictures, words
from psxr.assets.textures.layout import lay_out
from psxr.assets.textures.notes import notes
from psxr.assets.textures.plans import Plan, plan
from psxr.assets.textures.space import PAGE_SIDE, PAGE_STEP, Position, Rectangle
from psxr.assets.textures.use import Level, PackedTextures, Placement, Region, TextureUse
from psxr.assets.textures.words import Words
from psxr.gpu import packets


def pack(
    uses: Iterable[TextureUse], *, reserved: Sequence[Rectangle], console: bool, masked: bool
) -> PackedTextures:
    """Shrink, reduce and place every use, clear of the `reserved` (x, y, width, height) words.

    With `console`, VRAM stays at 1 MB and nothing is enlarged. With `masked`, each use that has
    holes also gets a copy with bit 15 clear.
    """
    layout = lay_out([plan(use, masked) for use in dict.fromkeys(uses)], reserved, console)
    vram = np.zeros((layout.rows, packets.VRAM_WIDTH), np.uint16)
    placements = {}
    regions: list[Region] = []
    for planned, positions in zip(layout.plans, layout.positions, strict=True):
        writer = _Writer(planned, iter(positions), vram)
        placements[planned.use] = writer.write()
        regions += writer.regions
    return PackedTextures(vram, placements, notes(layout), tuple(dict.fromkeys(regions)))


class _Writer:
    """Fills the rectangles that one plan was given, in the order of its needs."""

    def __init__(self, plan: Plan, positions: Iterator[Position], vram: Words) -> None:
        self.plan = plan
        self.positions = positions
        self.vram = vram
        self.regions: list[Region] = []

    def write(self) -> Placement:
        plan = self.plan
        colors = [pictures.resized(plan.colors, size) for size in plan.level_sizes]
        has_holes = any(words.HOLE in level for level in colors)
        mean = pictures.mean_color(plan.colors)
        for_fog = words.stencil if plan.use.stencil else words.without_stp
        if plan.bits == 16:
            levels = tuple(self._level(level, level) for level in colors)
            copies = (self._level(for_fog(level), level) for level in colors)
            return Placement(levels, 0, has_holes, mean, tuple(copies) if plan.masked else ())

        if plan.tim:
            entries = pictures.as_drawn(plan.tim.palette(plan.use.texture.tim_palette), plan.use)
            texels = plan.tim.texels()
        else:
            entries = palettes.shared_palette(colors, 1 << plan.bits)
            texels = palettes.index(colors[0], entries)
        levels = (
            self._level(texels, colors[0]),
            *(self._level(palettes.index(level, entries), level) for level in colors[1:]),
        )
        palette = self._palette(entries)
        if not plan.masked:
            return Placement(levels, palette, has_holes, mean)
        fog_palette = self._palette(for_fog(entries))
        return Placement(levels, palette, has_holes, mean, levels, fog_palette)

    def _level(self, texels: Words, colors: Words) -> Level:
        bits, use = self.plan.bits, self.plan.use
        x, y = self._block(words.pack_texels(texels, bits), bits)
        height, width = texels.shape
        u, v = x % PAGE_STEP * 16 // bits, y % PAGE_SIDE
        page = packets.page(x - x % PAGE_STEP, y - v, bits)
        window = packets.window(u, v, width, height) if use.repeats else 0
        return Level(page, u, v, width, height, window, use.size, colors)

    def _palette(self, entries: Words) -> int:
        row = np.zeros((1, 1 << self.plan.bits), np.uint16)
        row[0, : len(entries)] = entries
        return packets.palette(*self._block(row, None))

    def _block(self, block: Words, bits: int | None) -> Position:
        x, y = next(self.positions)
        height, width = block.shape
        self.vram[y : y + height, x : x + width] = block
        self.regions.append(Region(self.plan.use.texture.name, bits, x, y, width, height))
        return x, y
