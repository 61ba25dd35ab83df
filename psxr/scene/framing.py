"""Where an orbiting camera must stand to keep a scene in its picture."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from psxr.assets.space import as_vector, sin_cos
from psxr.scene.schema.values import Triple

_FILL = 0.92  # Of the frame's width or height. The rest allows for snapping and for sampling.
_TURN_SAMPLES = 72
_CLOSEST = 0.1


class Lens(NamedTuple):
    fov: float
    aspect: float  # The picture's width over its height.


class Station(NamedTuple):
    target: Triple
    distance: float
    height: float  # What an orthographic picture must show.


def solve_station(
    points: NDArray[np.float64], lens: Lens, pitch: float, yaw: float | None, target: Triple | None
) -> Station:
    """Fit the points from one yaw or, given None, from all. A target not given is centred."""
    centre = np.array(target) if target else _centre(points)
    x, y, z = (points - centre).T
    turns = [i / _TURN_SAMPLES for i in range(_TURN_SAMPLES)] if yaw is None else [yaw / 360]
    sin_yaw, cos_yaw = np.array([sin_cos(turn) for turn in turns]).T[:, :, None]
    sin_pitch, cos_pitch = sin_cos(pitch / 360)
    sin_half, cos_half = sin_cos(lens.fov / 720)
    tangent = _FILL * sin_half / cos_half

    right, outwards = x * cos_yaw - z * sin_yaw, x * sin_yaw + z * cos_yaw
    up, towards = y * cos_pitch - outwards * sin_pitch, y * sin_pitch + outwards * cos_pitch
    if target is None:
        # Raise the target until the top and the bottom ask for the same distance.
        imbalance = (towards + up / tangent).max() - (towards - up / tangent).max()
        lift = imbalance * tangent / (2 * cos_pitch)
        centre[1], up, towards = centre[1] + lift, up - lift * cos_pitch, towards - lift * sin_pitch
    room = np.maximum(np.maximum(abs(up), abs(right) / lens.aspect) / tangent, _CLOSEST)
    return Station(
        as_vector(centre),
        float((towards + room).max()),
        float(2 * room.max() * sin_half / cos_half),
    )


def _centre(points: NDArray[np.float64]) -> NDArray[np.float64]:
    """Half-way up, on the axis of the narrowest upright cylinder that holds the points."""
    centre: NDArray[np.float64] = (points.min(axis=0) + points.max(axis=0)) / 2
    ground = points[:, ::2]

    def farthest(middle: NDArray[np.float64]) -> tuple[float, int]:
        x, z = (ground - middle).T
        squares = x * x + z * z
        return squares.max(), int(squares.argmax())

    middle, (best, index) = centre[::2].copy(), farthest(centre[::2])
    for step in range(4, 68):  # Ever smaller steps towards the farthest point close in on it.
        middle = middle + (ground[index] - middle) / step
        square, index = farthest(middle)
        if square < best:
            best, centre[::2] = square, middle
    return centre
