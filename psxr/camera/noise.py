"""Smooth noise that depends only on a seed and a time."""

import math

_MASK = 0xFFFFFFFF


def _slope(seed: int, knot: int) -> float:
    bits = seed * 0x9E3779B1 + knot * 0x85EBCA6B & _MASK
    for _ in range(2):
        bits = (bits ^ bits >> 16) * 0x45D9F3B & _MASK
    return (bits ^ bits >> 16) / _MASK * 2 - 1


def noise(seed: int, time: float) -> float:
    """Gradient noise from -1 to 1, which swings about once for each unit of time."""
    # The noise is zero at its knots, so they must not line up with frames, nor with other seeds'.
    time += 0.5 + _slope(seed, -1) / 4
    knot = math.floor(time)
    t = time - knot
    leaving, arriving = _slope(seed, knot) * t, _slope(seed, knot + 1) * (t - 1)
    return 2 * (leaving + (arriving - leaving) * t * t * (3 - 2 * t))
