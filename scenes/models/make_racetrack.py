"""One S-bend of a circuit, 120 m along -Z, that joins up with copies of itself."""

import math

import numpy as np
from builder import GLOW, PLAIN, WHOLE, Model, rectangle, region

LENGTH, SEGMENTS, SWING = 120, 20, 7
STEP = LENGTH / SEGMENTS
GRANDSTAND = range(6, 13)
STEEL = (0.3, 0.3, 0.38)


def at(across, y, segment):
    return across + SWING * math.sin(math.tau * segment / SEGMENTS), y, -STEP * segment


def strip(model, material, segment, start, end, uvs=WHOLE, color=1):
    """One segment of a band, between two (across, height) points of the cross-section."""
    points = at(*start, segment), at(*end, segment), at(*end, segment + 1), at(*start, segment + 1)
    model.face(material, points, uvs, color)


def ground():
    model = Model("track")
    for i in range(SEGMENTS):
        for half in (0, 1):
            uvs = region(64 * half, 0, 64, 128)
            strip(model, "tarmac", i, (6 * half - 6, 0), (6 * half, 0), uvs)
        for left in (-7, 6):
            strip(model, "kerb", i, (left, 0), (left + 1, 0))
        for left, right, light in ((-40, -11, 0.55), (-11, -7, 1), (7, 11, 1), (11, 40, 0.55)):
            strip(model, "grass", i, (left, 0), (right, 0), color=light)
    return model


def pine(model, across, segment, height):
    x, _, z = at(across, 0, segment)
    model.tiles([["pine"]], (x - height / 4, 0, z), (height / 2, 0, 0), (0, height, 0), color=0.8)


def grandstand(model, i):
    model.face("crowd", (at(12, 1.4, i + 1), at(12, 1.4, i), at(19, 7, i), at(19, 7, i + 1)))
    strip(model, PLAIN, i, (19, 7), (19, 10), color=(0.16, 0.14, 0.22))
    strip(model, PLAIN, i, (19, 10), (11, 11), color=(0.36, 0.3, 0.4))
    strip(model, "kerb", i, (11, 11), (11, 11.8))
    if i == GRANDSTAND[0]:
        end = at(12, 0, i), at(19, 0, i), at(19, 7, i), at(12, 1.4, i)
        model.face(PLAIN, end, color=(0.4, 0.38, 0.42))
    x, _, z = at(11.6, 0, i)
    model.tiles([[PLAIN]], (x, 0, z), (0.3, 0, 0), (0, 11, 0), color=STEEL)


def trackside():
    model, random = Model("trackside"), np.random.RandomState(1)
    for i in range(SEGMENTS):
        for across, (a, b) in ((-11, (i, i + 1)), (11, (i + 1, i))):
            points = at(across, 0, a), at(across, 0, b), at(across, 1.4, b), at(across, 1.4, a)
            model.face("hoardings", points, region(0, 32 * (i // 2 % 3), 128, 32))
        if i in GRANDSTAND:
            grandstand(model, i)
        for side in (-1,) if i in GRANDSTAND else (-1, 1):
            for near in (15, 24):
                across, along, height = random.uniform((near, i, 6), (near + 8, i + 0.9, 12))
                pine(model, side * across, along, height)
    return model


def gantry():
    """A sign across the track, with a row of lamps whose middle is 5.75 m up."""
    model = Model("gantry")
    for x in (-9, 9):
        leg = [rectangle(x - 0.35, x + 0.35, -0.35, 0.35, y) for y in (0, 8.4)]
        model.loft(PLAIN, leg, color=STEEL)
    for left, right, row in ((-8.65, -4, 0), (-4, 4, 3), (4, 8.65, 1)):
        points = (left, 6, 0), (right, 6, 0), (right, 8.2, 0), (left, 8.2, 0)
        model.face("hoardings", points, region(0, 32 * row, 128, 32))
    for x in range(-6, 7, 3):
        model.tiles([[GLOW]], (x - 0.3, 5.6, 0), (0.6, 0, 0), (0, 0.4, 0))
    return model


if __name__ == "__main__":
    for make in (ground, trackside, gantry):
        make().save()
