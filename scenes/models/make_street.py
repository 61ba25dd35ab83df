"""A length of road, and its furniture."""

import numpy as np
from builder import GLOW, PLAIN, Model, rectangle, region, ring

KERB = 0.15
IRON = (0.2, 0.24, 0.23)


def road():
    """8 m along Z: a road 7 m wide, between pavements that end 6 m from its middle."""
    model = Model("road", lambda x, y, z: np.interp(abs(x), (3.5, 6), (1, 0.7)))
    for i, j in np.ndindex(4, 4):
        x, z = 1.75 * i - 3.5, 2 * j - 2
        points = (x, -KERB, z), (x + 1.75, -KERB, z), (x + 1.75, -KERB, z - 2), (x, -KERB, z - 2)
        model.face("road", points, region(32 * i, 32 * j, 32, 32))
    for side in (-1, 1):
        x = 3.5 * side
        model.tiles([["pavement"] * 4], (x, 0, -4 * side), (0, 0, 2 * side), (2.5 * side, 0, 0))
        for z in range(-4, 4, 2):
            a, b = z * side, (z + 2) * side
            points = (x, -KERB, a), (x, -KERB, b), (x, 0, b), (x, 0, a)
            model.face("pavement", points, region(0, 58, 64, 6, (64, 64)), 0.6)
    return model


def yard():
    """A paved lot the size of a house, with a wall at its back."""
    model = Model("yard", lambda x, y, z: 0.62 + y / 10)
    for x, z in np.ndindex(4, 3):
        left, front = 2 * x - 4, -2 * z
        points = [(left + a, 0, front - b) for a, b in ((0, 0), (2, 0), (2, 2), (0, 2))]
        model.face("pavement", points, region(0, 14, 64, 42, (64, 64)))
    model.tiles([["brick"] * 4], (-4, 0, -6), (2, 0, 0), (0, 2.6, 0))
    return model


def fence():
    """8 m of chain-link along X."""
    model = Model("fence")
    model.tiles([["chain_link"] * 4], (-4, 0, 0), (2, 0, 0), (0, 2.2, 0))
    return model


def lamp():
    """A post whose lantern is 3.7 m up."""
    model = Model("lamp")
    post = (0.15, 0), (0.13, 0.7), (0.065, 0.9), (0.055, 2.2), (0.045, 3.3), (0.14, 3.45)
    model.loft(PLAIN, [ring(radius, y, 4) for radius, y in post], color=IRON)
    model.loft(GLOW, [ring(0.14, 3.45, 4), ring(0.27, 3.9, 4)], color=0.2)
    hood = (0.27, 3.9), (0.36, 3.92), (0.08, 4.12), (0.01, 4.35)
    model.loft(PLAIN, [ring(radius, y, 4) for radius, y in hood], color=IRON)
    return model


def churchyard():
    """8 m of snowy ground along X and 12 m back, with rows of headstones that face +X."""
    model = Model("churchyard", lambda x, y, z: 0.85)
    model.tiles([["snow"] * 4] * 6, (-4, 0, 0), (2, 0, 0), (0, 0, -2))
    for x, z in ((-3, 0.9), (1, 0.3), (-1, -3.5), (3, -4.5)):
        model.tiles([["headstones"]], (x, 0, z), (0, 0, -4), (0, 1.5, 0))
    return model


def pole():
    """A telegraph pole, with wires to the next one 8 m along -Z."""
    model, tar = Model("pole"), (0.2, 0.16, 0.13)
    model.loft(PLAIN, [ring(0.13 - y / 200, y, 4) for y in (0, 2, 4, 6, 7)], color=tar)
    model.loft(PLAIN, [rectangle(-0.9, 0.9, 0.08, 0.16, y) for y in (6.3, 6.42)], color=tar)
    for x in (-0.8, 0.8):
        model.tiles([["wires"]], (x, 5.7, 0), (0, 0, -8), (0, 0.7, 0))
    return model


if __name__ == "__main__":
    for make in (road, yard, fence, lamp, churchyard, pole):
        make().save()
