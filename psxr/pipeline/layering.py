"""Find the faces that lie just in front of others, as a sign does on a wall."""

import enum

import numpy as np
from numpy.typing import NDArray

from psxr.assets.lattice import REACH_BITS
from psxr.assets.space import dot, unit

_NORMAL_STEPS = 512
_OFFSET_BITS = REACH_BITS + 3
# In lattice steps: from more than rounding, to a few pixels when the mesh fills the frame.
_LEAST_GAP, _MOST_GAP = 1 << REACH_BITS - 16, 1 << REACH_BITS - 6


class Layering(enum.IntEnum):
    NONE = 0
    LAYERED = 1  # Its mesh has a parallel face close by.
    SHEET = 2  # Its whole mesh is flat, so it may well lie on another.


def find_layering(positions: NDArray[np.int32], faces: NDArray[np.int32]) -> NDArray[np.uint8]:
    a, b, c = (positions[faces[:, corner]].astype(np.float64) for corner in range(3))
    normals = unit(np.cross(b - a, c - a))
    keys = np.zeros(len(faces), np.int64)
    for axis in range(3):
        keys = keys * 4 * _NORMAL_STEPS + np.rint(normals[:, axis] * _NORMAL_STEPS).astype(np.int64)
    keys = (keys << _OFFSET_BITS) + np.rint(dot(normals, a)).astype(np.int64)
    if keys.max() - keys.min() < _LEAST_GAP:
        return np.full(len(faces), Layering.SHEET, np.uint8)

    order = keys.argsort()
    gaps = np.diff(keys[order])
    is_step = gaps >= _LEAST_GAP
    planes = np.concatenate([[0], is_step.cumsum()])
    is_close = np.pad(gaps[is_step] <= _MOST_GAP, 1)  # Below each plane, and above the last.
    layering = np.empty(len(faces), np.uint8)
    layering[order] = is_close[planes] | is_close[planes + 1]
    return layering
