"""A vaulted hall 6 m wide that runs along Z, and its furnishings.

Faces are about a metre across, because point lights are worked out at their corners.
"""

from itertools import pairwise

import numpy as np
from builder import PLAIN, WHOLE, Model, oval, rectangle, region, ring

# The right half of the cross-section, from the floor to the vault's crown.
PROFILE = (3, 0), (3, 1), (3, 2), (3, 3), (2.6, 3.8), (1.9, 4.45), (1, 4.85), (0, 5)
IRON = (0.25, 0.22, 0.2)


def quarter(i, j):
    """A metre of a picture that is 2 m square."""
    return region(i % 2 * 64, 64 - j % 2 * 64, 64, 64)


def grime(x, y, z):
    """Dark where the walls meet the floor, and sooty overhead."""
    return 0.55 if y == 0 and abs(x) == 3 else np.interp(y, (3, 5), (1, 0.6))


def hall():
    """A bay 4 m long."""
    model = Model("hall", grime)
    for z in range(-2, 2):
        for x in range(-3, 3):
            model.face("flagstones", rectangle(x, x + 1, -z - 1, -z, 0), quarter(x, z))
        for j, ((x, y), (next_x, next_y)) in enumerate(pairwise(PROFILE)):
            points = (x, y, z), (x, y, z + 1), (next_x, next_y, z + 1), (next_x, next_y, z)
            model.both_sides("stone", zip(points, quarter(z, j), strict=True))
    return model


def arch():
    """A rib that follows the hall's section."""
    model = Model("arch", grime)
    inner = [(x * 0.84, y * 0.92) for x, y in PROFILE]
    for (a, b), (c, d) in zip(pairwise(inner), pairwise(PROFILE), strict=True):
        front = [(*point, 0.3) for point in (a, c, d, b)]
        back = [(*point, -0.3) for point in (c, a, b, d)]
        for points in (front, back, (back[1], front[0], front[3], back[2])):
            model.both_sides("pillar", zip(points, region(0, 0, 128, 128), strict=True))
    return model


def gate():
    """An end wall with a barred way through, 2 m wide and 3 m high."""
    model = Model("gate", grime)
    vault = np.transpose(PROFILE[:2:-1])
    for x, y in np.ndindex(6, 5):
        corners = [(x - 3 + u, y + 1 - v) for u, v in WHOLE]
        points = [(a, min(b, np.interp(abs(a), *vault)), 0) for a, b in corners]
        if x in (2, 3) and y < 3:
            model.face("portcullis", points)
        elif x in (1, 2, 3, 4) and y < 4:
            model.face("pillar", points, region(0, 0, 128, 128), 0.9)
        else:
            model.face("stone", points, quarter(x, y))
    return model


def torch():
    """An iron basket on a stem, with its rim at the origin."""
    model = Model("torch")
    stations = (0.01, -0.6), (0.035, -0.2), (0.13, -0.1), (0.16, 0)
    model.loft(PLAIN, [ring(radius, y, 6) for radius, y in stations], color=IRON)
    return model


def barrel():
    model = Model("barrel", lambda x, y, z: 0.6 + y)
    stations = (0.32, 0), (0.41, 0.33), (0.41, 0.67), (0.32, 1)
    rings = [oval(0, y, 0, radius, radius, 8) for radius, y in stations]
    model.wrap("barrel", rings)
    model.lid(PLAIN, rings[-1], color=(0.5, 0.35, 0.2))
    return model


if __name__ == "__main__":
    for make in (hall, arch, gate, torch, barrel):
        make().save()
