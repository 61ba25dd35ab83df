"""A few points that stand for many when only the outline matters."""

import itertools
import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from psxr.assets.space import unit

# No direction is more than 12 degrees from one of these, or its opposite.
_DIRECTIONS = np.array(
    [
        way
        for way in itertools.product(range(-3, 4), repeat=3)
        if way > (0, 0, 0) and math.gcd(*way) == 1
    ],
    np.float32,
)
_BATCH = 1 << 14

# Points all over a sphere of radius 1.
BALL = unit(np.concatenate([_DIRECTIONS, -_DIRECTIONS], dtype=np.float64))


def extreme_points(points: NDArray[Any]) -> NDArray[Any]:
    """The points that reach farthest in each of about 300 directions."""
    if len(points) <= 2 * len(_DIRECTIONS):
        return points
    if len(points) > _BATCH:
        batches = (points[start : start + _BATCH] for start in range(0, len(points), _BATCH))
        return extreme_points(np.concatenate([extreme_points(batch) for batch in batches]))
    low, high = points.min(axis=0).astype(np.float64), points.max(axis=0)
    # Small whole numbers, so that the product is exact whichever BLAS works it out.
    grid = np.rint((points - low) / np.maximum(high - low, 1e-30) * 65536).astype(np.float32)
    reaches = _DIRECTIONS @ grid.T
    return np.take(points, np.union1d(reaches.argmin(axis=1), reaches.argmax(axis=1)), axis=0)
