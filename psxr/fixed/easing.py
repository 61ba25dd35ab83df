"""Easing curves, which bend progress from 0 to 1."""

from enum import IntEnum

from psxr.fixed.angles import cos_q30
from psxr.fixed.numbers import ONE_Q16, round_shift
from psxr.fixed.portable import portable

_BACK_Q16 = 111515  # 1.70158, for an overshoot of a tenth.


class Easing(IntEnum):
    """The named curves. Each family counts in, out, in-out from a multiple of three."""

    EASE_IN, EASE_OUT, EASE_IN_OUT = 0, 1, 2
    SINE_IN, SINE_OUT, SINE_IN_OUT = 3, 4, 5
    CUBIC_IN, CUBIC_OUT, CUBIC_IN_OUT = 6, 7, 8
    BACK_IN, BACK_OUT, BACK_IN_OUT = 9, 10, 11
    BOUNCE_IN, BOUNCE_OUT, BOUNCE_IN_OUT = 12, 13, 14
    LINEAR = 15
    STEP = HOLD = 16


@portable
def _bounce_in(t_q16: int) -> int:
    # Parabolic hops, measured in 22nds of the time. The last is cut off at its peak.
    time_q16 = 22 * t_q16
    half_width = 1
    while time_q16 > 2 * half_width * ONE_Q16:
        time_q16 -= 2 * half_width * ONE_Q16
        half_width *= 2
    return round_shift(time_q16 * (2 * half_width * ONE_Q16 - time_q16), 22)


@portable
def _ease_in(family: int, t_q16: int) -> int:
    square_q32 = t_q16 * t_q16
    if family == Easing.SINE_IN:
        return ONE_Q16 - round_shift(cos_q30(t_q16 << 14), 14)
    if family == Easing.CUBIC_IN:
        return round_shift(square_q32 * t_q16, 32)
    if family == Easing.BACK_IN:
        return round_shift(square_q32 * (t_q16 + (_BACK_Q16 * (t_q16 - ONE_Q16) >> 16)), 32)
    if family == Easing.BOUNCE_IN:
        return _bounce_in(t_q16)
    return round_shift(square_q32, 16)


@portable
def ease(easing: int, t_q16: int) -> int:
    """Bend progress by an `Easing`. It is exactly 0 up to the start and 1 from the end on."""
    if t_q16 >= ONE_Q16:
        return ONE_Q16
    if t_q16 <= 0 or easing == Easing.STEP:
        return 0
    if easing == Easing.LINEAR:
        return t_q16
    variant = easing % 3
    family = easing - variant
    if variant == Easing.EASE_IN:
        return _ease_in(family, t_q16)
    if variant == Easing.EASE_OUT:
        return ONE_Q16 - _ease_in(family, ONE_Q16 - t_q16)
    if 2 * t_q16 < ONE_Q16:
        return _ease_in(family, 2 * t_q16) >> 1
    return ONE_Q16 - (_ease_in(family, 2 * (ONE_Q16 - t_q16)) >> 1)
