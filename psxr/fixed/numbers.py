"""Fixed-point numbers. A suffix `_qN` means N fraction bits, and plain lengths are 20.12."""

import functools
import math
from fractions import Fraction

from psxr.fixed.portable import portable

ONE = 1 << 12
ONE_Q16 = 1 << 16
ONE_Q30 = 1 << 30


@portable
def from_float(value: float) -> int:
    """Return the nearest 20.12 number."""
    return round(value * ONE)


@portable
def to_float(value: int) -> float:
    """Return a 20.12 number as a float, which holds it exactly."""
    return value / ONE


@portable
def clamp(value: int, low: int, high: int) -> int:
    """Return the number from `low` to `high` that is nearest to `value`."""
    return min(max(value, low), high)


@portable
def round_shift(value: int, bits: int) -> int:
    """Drop fraction bits, rounding to nearest and halves up."""
    return (value + (1 << bits >> 1)) >> bits


@portable
def isqrt(value: int) -> int:
    """Return the square root, rounded down, for 0 <= value < 2**62."""
    root = int(math.sqrt(value))  # Correctly rounded everywhere, so at most one too high.
    return root - 1 if root * root > value else root


@functools.lru_cache(maxsize=1024)
def exact(number: float) -> Fraction:
    """A number as it was written, so that 0.1 is a tenth."""
    return Fraction(str(number))
