"""A small paint box for the texture scripts. A box is (x, y, width, height) in texels."""

import zlib
from pathlib import Path

import numpy as np
from PIL import Image, ImageColor, ImageDraw

FOLDER = Path(__file__).parent


def rgb(color):
    return np.array(ImageColor.getrgb(color) if isinstance(color, str) else color, float)


def ramp(amount, *colors):
    """Colours along a gradient, for amounts from 0 to 1."""
    stops, table = np.linspace(0, 1, len(colors)), np.array([rgb(color) for color in colors])
    return np.stack([np.interp(amount, stops, channel) for channel in table.T], axis=-1)


class Canvas:
    """A picture whose name also seeds its grime. With no colour, it starts as one big hole."""

    def __init__(self, name, width, height, color=None):
        self.name, self.width, self.height = name, width, height
        self.random = np.random.RandomState(zlib.crc32(name.encode()))
        self.y, self.x = np.mgrid[:height, :width]
        self.pixels = np.zeros((height, width, 3)) + rgb(color or "black")
        self.solid = np.full((height, width), color is not None)

    def box(self, x, y, width, height):
        return (self.x >= x) & (self.x < x + width) & (self.y >= y) & (self.y < y + height)

    def distance(self, x, y, radius_x, radius_y=None):
        """From a point, in radii."""
        across, down = (self.x + 0.5 - x) / radius_x, (self.y + 0.5 - y) / (radius_y or radius_x)
        return np.sqrt(across * across + down * down)

    def disc(self, *circle):
        return self.distance(*circle) <= 1

    def glow(self, *circle):
        return (1 - self.distance(*circle)).clip(0, 1)

    def polygon(self, *points):
        return self._drawn(lambda pen: pen.polygon(points, fill=1))

    def line(self, *points, width=1):
        return self._drawn(lambda pen: pen.line(points, fill=1, width=width))

    def _drawn(self, draw):
        image = Image.new("1", (self.width, self.height))
        draw(ImageDraw.Draw(image))
        return np.array(image)

    def rim(self, depth):
        """The top few texels of whatever has been painted."""
        return self.solid & ~np.roll(self.solid, depth, 0)

    def noise(self, cell_x, cell_y=None):
        """Smooth noise from -1 to 1 that tiles, with features of about this many texels."""
        sizes = self.height, self.width
        counts = max(round(self.height / (cell_y or cell_x)), 1), max(round(self.width / cell_x), 1)
        field = self.random.uniform(-1, 1, counts)
        for axis, (size, count) in enumerate(zip(sizes, counts, strict=True)):
            before, share = np.divmod(np.arange(size) * count / size, 1)
            share = np.expand_dims(share * share * (3 - 2 * share), 1 - axis)
            first, second = (field.take(before.astype(int) + i, axis, mode="wrap") for i in (0, 1))
            field = first + (second - first) * share
        return field

    def clouds(self, cell_x, cell_y=None):
        """Noise with finer noise on top."""
        cell_y = cell_y or cell_x
        return sum(self.noise(max(cell_x / n, 1), max(cell_y / n, 1)) / n for n in (1, 2, 4)) / 1.4

    def paint(self, where, color):
        """Cover a mask, or glaze by amounts from 0 to 1."""
        amount = np.clip(where, 0, 1).astype(float)
        self.pixels += (rgb(color) - self.pixels) * amount[..., None]
        self.solid |= amount == 1

    def light(self, where, gain):
        """Brighten by a share, or darken by a negative one."""
        self.pixels *= (1 + where * gain)[..., None]

    def emboss(self, mask, gain=0.3):
        """Light a shape from the upper left. A negative gain sinks it instead."""
        self.light(mask & ~(np.roll(mask, 1, 0) & np.roll(mask, 1, 1)), gain)
        self.light(mask & ~(np.roll(mask, -1, 0) & np.roll(mask, -1, 1)), -gain)

    def raised(self, mask, color, shadow=2):
        """Paint something that stands out from the surface and shades it."""
        for drop in range(1, shadow + 1):
            self.light(np.roll(mask, drop, 0) & ~mask, -0.28)
        self.paint(mask, color)
        self.emboss(mask, 0.22)

    def weather(self, blotches=0.12, streaks=0.0, grain=0.05):
        self.light(self.clouds(20), blotches)
        self.light(self.noise(2, 28).clip(0, 1), -streaks)
        self.light(self.noise(1), grain)

    def courses(self, width, height, colors, mortar, relief=0.18):
        """Cover the canvas with bricks, slabs or slates in running bond."""
        row = self.y // height
        along = (self.x + row % 2 * (width // 2)) % self.width
        tones = self.random.uniform(0, 1, (row.max() + 1, self.width))[row, along // width]
        block = (along % width > 0) & (self.y % height > 0)
        self.paint(block, ramp(tones, *colors))
        self.light(block & (self.y % height == 1), relief)
        self.light(block & (self.y % height == height - 1), -relief)
        self.paint(~block, mortar)

    def crack(self, x, y, steps, gain=-0.45):
        path = np.cumsum([(x, y), *self.random.randint((-3, 1), (4, 5), (steps, 2))], axis=0)
        mask = self.line(*map(tuple, path.tolist()))
        self.light(mask, gain)
        self.light(np.roll(mask, 1, 1) & ~mask, -gain / 3)

    def palettised(self, colors):
        """The picture in at most this many of the console's colours, a hole counting as one."""
        holes = not self.solid.all()
        texels = self.pixels.clip(0, 255)[self.solid].astype(np.uint8)
        reduced = Image.fromarray(texels[None]).quantize(
            colors - holes, Image.Quantize.MAXCOVERAGE, kmeans=4
        )
        indices = np.zeros(self.solid.shape, np.uint8)
        indices[self.solid] = np.array(reduced)[0] + holes
        image = Image.fromarray(indices)
        image.putpalette([0, 0, 0] * holes + [value & 0xF8 for value in reduced.getpalette()])
        if holes:
            image.info["transparency"] = 0
        return image

    def save(self, colors=16):
        self.palettised(colors).save(FOLDER / f"{self.name}.png", optimize=True)
