"""Masonry and furnishings. They are pale, because torchlight only ever darkens them."""

from paint import Canvas, ramp


def stone():
    wall = Canvas("stone", 128, 128)
    wall.courses(32, 16, ("#908878", "#b0a894", "#c8bca0"), "#383430", 0.25)
    wall.emboss(wall.clouds(9) > 0.42, -0.16)
    for x, y in ((20, 18), (84, 50), (50, 84), (110, 100)):
        wall.crack(x, y, 7)
    wall.paint((wall.clouds(20) - 0.2).clip(0, 0.6), "#506040")
    wall.weather(0.14, 0.2, 0.07)
    return wall


def flagstones():
    """Each texel belongs to the nearest of some scattered points."""
    floor = Canvas("flagstones", 128, 128)
    grid = [(32 * i + 16 * (j % 2), 32 * j) for i in range(4) for j in range(4)]
    seeds = grid + floor.random.randint(-9, 10, (16, 2))
    across, down = (
        (axis[..., None] - seeds[:, i] + 64) % 128 - 64 for i, axis in enumerate((floor.x, floor.y))
    )
    distances = (across * across + down * down) ** 0.5
    tones = floor.random.uniform(0, 1, 16)[distances.argmin(axis=2)]
    distances.sort(axis=2)
    margin = distances[..., 1] - distances[..., 0]
    floor.paint(floor.y >= 0, ramp(tones, "#888478", "#b8b09c"))
    floor.light((1 - margin / 8).clip(0, 1), -0.25)
    floor.emboss(margin > 1.8, 0.25)
    floor.paint(margin <= 1.8, "#303028")
    floor.weather(0.16, grain=0.07)
    return floor


def pillar():
    block = Canvas("pillar", 32, 64, "#c8c0a8")
    block.light(block.box(4, 4, 24, 56) * (block.x % 6 - 2.5), -0.09)
    block.emboss(block.box(3, 3, 26, 58), -0.35)
    block.light(block.y == 63, -0.7)
    block.weather(0.2, 0.15, 0.07)
    return block


def banner():
    cloth = Canvas("banner", 32, 64)
    cloth.paint(cloth.polygon((2, 2), (29, 2), (29, 63), (16, 54), (2, 63)), "#d8b050")
    cloth.paint(cloth.polygon((4, 2), (27, 2), (27, 58), (16, 51), (4, 58)), "#a82028")
    crown = cloth.polygon((9, 31), (8, 18), (12, 24), (16, 15), (19, 24), (23, 18), (22, 31))
    cloth.raised(crown | cloth.box(9, 34, 14, 2), "#e8c058", 1)
    cloth.light(cloth.noise(4, 40), 0.3)
    cloth.raised(cloth.box(0, 0, 32, 3), "#504030")
    return cloth


def portcullis():
    gate = Canvas("portcullis", 32, 32)
    gate.raised((gate.y + 10) % 16 < 3, "#484848", 0)
    gate.raised((gate.x + 10) % 16 < 4, "#606060", 0)
    gate.paint(gate.clouds(8).clip(0, 0.9), "#784020")
    return gate


def barrel():
    staves = Canvas("barrel", 64, 64, "#b07c48")
    staves.light(staves.random.uniform(-1, 1, 8)[staves.x // 8] + staves.noise(1, 20), 0.13)
    staves.light(staves.x % 8 == 0, -0.55)
    for y in (3, 17, 43, 57):
        staves.raised(staves.box(0, y, 64, 4), "#686870")
    staves.weather()
    return staves


if __name__ == "__main__":
    for make in (stone, flagstones, pillar, banner, portcullis, barrel):
        make().save()
