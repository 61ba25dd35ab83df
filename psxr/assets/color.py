"""Colours from files, as sRGB bytes."""

import functools

import numpy as np
from numpy.typing import ArrayLike, NDArray

from psxr.assets.mesh import Color


@functools.cache
def _thresholds() -> NDArray[np.float64]:
    """The linear value halfway between each two sRGB bytes, worked out without libm."""

    def linear(half_steps: int) -> float:
        encoded = half_steps / 510
        if encoded <= 0.04045:
            return encoded / 12.92
        base = (encoded + 0.055) / 1.055
        root = 1.0  # Newton's method finds the fifth root, since 2.4 is 2 + 2/5.
        for _ in range(12):
            root = (4 * root + base / (root * root * root * root)) / 5
        return base * base * root * root

    return np.array([linear(half_steps) for half_steps in range(1, 510, 2)])


def bytes_from_linear(linear: ArrayLike) -> NDArray[np.uint8]:
    """Encode amounts of light, 0 to 1."""
    return np.searchsorted(_thresholds(), np.asarray(linear, np.float64)).astype(np.uint8)


def bytes_from_fractions(encoded: ArrayLike) -> NDArray[np.uint8]:
    """Round values from 0 to 1 that are sRGB already."""
    scaled: NDArray[np.float64] = np.rint(np.clip(np.nan_to_num(encoded), 0, 1) * 255)
    return scaled.astype(np.uint8)


def as_color(channels: NDArray[np.uint8]) -> Color:
    """Three bytes as plain integers."""
    return int(channels[0]), int(channels[1]), int(channels[2])
