"""Cars that face +Z. Their skins are laid out by textures/make_cars.py."""

import math
from itertools import pairwise

from builder import PLAIN, SHADOW, Model, mirrored, rectangle, region

LENGTH, HALF_WIDTH, SILL, WHEEL = 4.2, 0.85, 0.22, 0.31
AXLES = 25, 101

# From the nose back: the skin's column, the height of the waist, and that of the top.
SALOON = (0, 0.72, 0.72), (35, 0.88, 0.88), (51, 0.88, 1.4), (90, 0.88, 1.4), (103, 0.88, 0.88)
SALOON += ((128, 0.84, 0.84),)
COUPE = (0, 0.52, 0.52), (35, 0.78, 0.78), (53, 0.8, 1.16), (86, 0.82, 1.16), (104, 0.84, 0.84)
COUPE += ((128, 0.84, 0.84),)


def along(column):
    return LENGTH * (0.5 - column / 128)


def section(column, waist, top):
    """The right half of a cross-section from the sill up, as points with their UVs on the side."""
    roof_width = HALF_WIDTH - (top - waist) * 0.4
    outline = (HALF_WIDTH - 0.04, SILL), (HALF_WIDTH, waist), (roof_width, top)
    rows = 38, 17, 17 if top == waist else 1
    return [
        ((x, y, along(column)), (column / 128, row / 128))
        for (x, y), row in zip(outline, rows, strict=True)
    ]


def wheel(model, skin, column):
    """An octagon that stands just proud of the body."""
    turns = [(math.cos(a), math.sin(a)) for a in (math.tau * (i + 0.5) / 8 for i in range(8))]
    outer, inner = (
        [
            (
                (x, WHEEL * (0.92 + up), along(column) - WHEEL * back),
                ((1 + back) / 2, (1 - up) / 2),
            )
            for back, up in turns
        ]
        for x in (HALF_WIDTH + 0.02, HALF_WIDTH - 0.25)
    )
    for quad in ((0, 1, 2, 3), (0, 3, 4, 7), (4, 5, 6, 7)):
        model.both_sides(skin, [outer[i] for i in quad])
    for i in (4, 6):
        tread = outer[i + 1], outer[i], inner[i], inner[i + 1]
        model.both_sides(skin, tread)


def car(name, profile):
    model = Model(name)
    sections = [section(*station) for station in profile]
    for front, back in pairwise(sections):
        for level in (0, 1):
            model.both_sides(name, [front[level], back[level], back[level + 1], front[level + 1]])
        (a, (u, _)), (b, (next_u, _)) = front[2], back[2]
        uvs = (u, 88 / 128), (next_u, 88 / 128), (next_u, 40 / 128), (u, 40 / 128)
        model.face(name, (a, b, mirrored(b), mirrored(a)), uvs)
    (low, _), (high, _), _ = sections[0]
    model.face(name, (mirrored(low), low, high, mirrored(high)), region(0, 88, 48, 40))
    (low, _), (high, _), _ = sections[-1]
    model.face(name, (low, mirrored(low), mirrored(high), high), region(48, 88, 48, 40))
    for column in AXLES:
        wheel(model, "wheel", column)
    model.face(SHADOW, rectangle(-0.95, 0.95, -LENGTH / 2, LENGTH / 2, 0))
    return model


def racer():
    model = car("racer", COUPE)
    for x in (-0.55, 0.5):
        model.tiles([[PLAIN]], (x + 0.05, 0.84, -2), (-0.06, 0, 0), (0, 0.24, -0.08), color=0.1)
    wing = rectangle(-0.88, 0.88, -2.15, -1.75, 1.12)
    model.face("racer", wing, region(106, 46, 18, 36))
    model.tiles([[PLAIN]], (0.88, 1.07, -2.15), (-1.76, 0, 0), (0, 0.05, 0), color=0.12)
    for x in (-0.6, 0.6):
        glare = (x + 0.5, 0.33, -2.15), (-1, 0, 0), (0, 0.66, 0)
        model.tiles([["halo"]], *glare, color=(1, 0.2, 0.1))
    return model


if __name__ == "__main__":
    car("car", SALOON).save()
    racer().save()
