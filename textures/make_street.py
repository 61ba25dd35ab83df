"""The road, and what stands beside it."""

import math

from lettering import lettering
from paint import Canvas


def road():
    """Both lanes, from gutter to gutter."""
    tar = Canvas("road", 128, 128, "#686868")
    for track in (20, 46, 82, 108):
        tar.light(tar.glow(track, 64, 9, 9999), -0.2)
    patch = tar.box(76, 70, 22, 34)
    tar.light(patch, -0.14)
    tar.emboss(patch, -0.15)
    for x, y, steps in ((14, 6, 20), (52, 60, 22), (104, 10, 14), (30, 84, 12)):
        tar.crack(x, y, steps, -0.35)
    worn = 0.85 + tar.clouds(6) * 0.6
    tar.paint(tar.box(63, 8, 3, 56) * worn, "#d0c8a0")
    tar.paint((tar.box(6, 0, 1, 128) | tar.box(121, 0, 1, 128)) * worn * 0.7, "#b8a050")
    tar.light(tar.glow(0, 64, 7, 9999) + tar.glow(128, 64, 7, 9999), -0.45)
    tar.raised(tar.disc(36, 34, 7), "#484440", 1)
    tar.light(tar.disc(36, 34, 5) & ((tar.x + tar.y) % 2 == 0), -0.4)
    tar.weather(grain=0.09)
    return tar


def pavement():
    """Slabs, with the kerb along the bottom."""
    slabs = Canvas("pavement", 64, 64)
    slabs.courses(16, 14, ("#8c8a84", "#a4a094"), "#585852", 0.08)
    slabs.crack(22, 14, 8)
    slabs.crack(50, 30, 6)
    slabs.paint(slabs.box(0, 57, 64, 7), "#b0aea8")
    slabs.light((slabs.y > 56) & (slabs.x % 32 == 0), -0.5)
    slabs.paint(slabs.glow(32, 0, 9999, 12) * (0.6 + slabs.clouds(8)), "#4c5040")
    slabs.weather()
    return slabs


def chain_link():
    fence = Canvas("chain_link", 64, 64)
    wire = ((fence.x + fence.y) % 8 == 0) | ((fence.x - fence.y) % 8 == 0)
    fence.paint(wire & (fence.y > 8), "#505454")
    fence.paint(fence.y == 2, "#585858")
    fence.paint((abs(fence.y - 2) == 1) & (fence.x % 8 == 5), "#585858")
    for bar in (fence.box(0, 7, 64, 2), fence.box(0, 62, 64, 2), fence.box(0, 0, 3, 64)):
        fence.raised(bar, "#585c5c", 0)
    fence.paint((fence.clouds(14) + 0.25).clip(0, 0.9), "#482c1c")
    return fence


def bare_tree():
    tree = Canvas("bare_tree", 128, 128)

    def grow(x, y, angle, length, width):
        tip = x + length * math.sin(angle), y - length * math.cos(angle)
        tree.paint(tree.line((x, y), tip, width=max(round(width), 1)), "#302820")
        if length > 6:
            for side in (-1, 1):
                turn, shrink = tree.random.uniform((0.15, 0.64), (0.7, 0.84))
                grow(*tip, angle * 0.9 + side * turn, length * shrink, width * 0.62)

    tree.paint(tree.polygon((58, 127), (61, 116), (67, 116), (71, 127)), "#302820")
    grow(64, 127, 0.02, 34, 6.5)
    grow(64, 96, -0.05, 26, 4)
    tree.emboss(tree.solid, 0.3)
    tree.weather(streaks=0.3)
    return tree


def crate():
    wood = Canvas("crate", 64, 64, "#a07c4c")
    wood.light(wood.random.uniform(-1, 1, 8)[wood.x // 8], 0.12)
    wood.light(wood.x % 8 == 0, -0.5)
    wood.paint(lettering(wood, "98", 20, 13, 2) * 0.75, "#382820")
    wood.light(wood.noise(1, 16), 0.12)
    wood.raised(wood.line((4, 59), (59, 4), width=8), "#b08c58")
    wood.raised(~wood.box(7, 7, 50, 50), "#bc9860", 3)
    wood.light(wood.noise(16, 1) * ~wood.box(0, 7, 64, 50), 0.14)
    wood.emboss(wood.box(1, 1, 62, 62), 0.2)
    for x in (3, 31, 59):
        for y in (3, 59):
            wood.raised(wood.box(x, y, 2, 2), "#504840", 1)
    wood.weather()
    return wood


if __name__ == "__main__":
    for make in (road, pavement, chain_link, bare_tree, crate):
        make().save()
