"""Houses 6 m deep, in bays of 2 m, with the middle of the front's foot at the origin."""

import numpy as np
from builder import PLAIN, Model, rectangle, region

STOREY, DEPTH, PITCH, EAVES = 3, 6, 2.4, 0.4


def house(name, wall, ground_floor, upper_floors, adjoined=0):
    """`ground_floor` shares out the width. Neighbours hide `adjoined` storeys of the sides."""
    half, top = len(upper_floors[0]), STOREY * (1 + len(upper_floors))
    # Darker at the damp foot and under the eaves.
    model = Model(name, lambda x, y, z: np.interp(y, (0, STOREY, top - 1, top), (0.66, 1, 1, 0.7)))
    up = (0, STOREY, 0)
    model.tiles([ground_floor], (-half, 0, 0), (2 * half / len(ground_floor), 0, 0), up)
    model.tiles(upper_floors, (-half, STOREY, 0), (2, 0, 0), up)
    side = [[wall] * 3] + [[wall, f"{wall}_window", wall]] * len(upper_floors)
    for x, near, far in ((half, 0, -DEPTH), (-half, -DEPTH, 0)) if side[adjoined:] else ():
        foot = (x, STOREY * adjoined, near)
        model.tiles(side[adjoined:], foot, (0, 0, (far - near) / 3), up, color=0.85)
        middle, ridge = (x, top, -DEPTH / 2), (x, top + PITCH, -DEPTH / 2)
        model.face(wall, ((x, top, near), middle, ridge), ((0, 1), (1, 1), (1, 0.2)), 0.85)
        model.face(wall, (middle, (x, top, far), ridge), ((0, 1), (1, 1), (0, 0.2)), 0.85)
    model.tiles([[wall] * half] * len(side), (half, 0, -DEPTH), (-2, 0, 0), up, color=0.8)
    roof(model, wall, half, top)
    return model


def roof(model, wall, half, top):
    model.shade = lambda x, y, z: 1
    slope = (0, PITCH - 0.2, -DEPTH / 2 - EAVES)
    model.tiles([["roof"] * half], (-half, top + 0.2, EAVES), (2, 0, 0), slope)
    model.tiles([["roof"] * half], (half, top, -DEPTH), (-2, 0, 0), (0, PITCH, DEPTH / 2))
    model.tiles([[PLAIN] * half], (-half, top, 0), (2, 0, 0), (0, 0.2, EAVES), color=0.22)
    stack = [rectangle(half - 1.4, half - 0.2, -3.3, -2.7, top + PITCH + y) for y in (-0.2, 1.3)]
    model.loft(wall, stack, region(0, 0, 32, 48, (64, 96)), 0.7, cap=True)


if __name__ == "__main__":
    sash, shuttered, lit = "brick_window", "plaster_window", "lit_window"
    house("brick_house", "brick", [sash, "brick_door", sash, sash], [[sash] * 4] * 2).save()
    house("shop", "plaster", ["shop", "shop"], [[shuttered] * 4]).save()
    house("cafe", "plaster", ["cafe"], [[shuttered] * 2], adjoined=2).save()
    house("town_house", "brick", ["brick_door", sash], [[sash, lit], [sash] * 2], adjoined=2).save()
