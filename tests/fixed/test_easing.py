import math

import pytest

from psxr.fixed import ONE_Q16, Easing, ease


def bounce_out(t):
    for end, centre, floor in [(1, 0, 0), (2, 1.5, 0.75), (2.5, 2.25, 0.9375)]:
        if t < end / 2.75:
            return 7.5625 * (t - centre / 2.75) ** 2 + floor
    return 7.5625 * (t - 2.625 / 2.75) ** 2 + 0.984375


# Robert Penner's equations.
CURVES = {
    Easing.LINEAR: lambda t: t,
    Easing.HOLD: lambda t: 0,
    Easing.EASE_IN: lambda t: t * t,
    Easing.EASE_OUT: lambda t: t * (2 - t),
    Easing.EASE_IN_OUT: lambda t: 2 * t * t if t < 0.5 else 1 - 2 * (1 - t) ** 2,
    Easing.SINE_OUT: lambda t: math.sin(t * math.pi / 2),
    Easing.SINE_IN_OUT: lambda t: (1 - math.cos(t * math.pi)) / 2,
    Easing.CUBIC_IN: lambda t: t**3,
    Easing.BACK_IN: lambda t: 2.70158 * t**3 - 1.70158 * t**2,
    Easing.BOUNCE_OUT: bounce_out,
}


@pytest.mark.parametrize("easing", CURVES)
def test_curves_follow_their_equations(easing):
    for t in range(0, ONE_Q16, 97):
        assert abs(ease(easing, t) - CURVES[easing](t / ONE_Q16) * ONE_Q16) <= 2


@pytest.mark.parametrize("easing", Easing)
def test_curves_rest_exactly_on_their_ends(easing):
    assert [ease(easing, t) for t in (-5, 0, ONE_Q16, 2 * ONE_Q16)] == [0, 0, ONE_Q16, ONE_Q16]
