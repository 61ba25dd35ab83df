"""Angles as 32-bit fractions of a turn, and their trigonometry.

It is all integer series, because libm's last bits differ from one machine to the next.
"""

from psxr.fixed.numbers import ONE_Q30, round_shift
from psxr.fixed.portable import portable

TURN = 1 << 32
HALF_TURN = TURN // 2
QUARTER_TURN = TURN // 4
_EIGHTH_TURN = TURN // 8

_HALF_PI_Q30 = 1686629713


@portable
def from_degrees(degrees: float) -> int:
    """Return the nearest angle. Whole turns are kept, so that 0 to 720 can be interpolated."""
    return round(degrees / 360 * TURN)


@portable
def to_degrees(angle: int) -> float:
    """Return an angle in degrees."""
    return angle * 360 / TURN


@portable
def wrap_angle(angle: int) -> int:
    """Return the same direction, above -180 degrees and up to 180."""
    return HALF_TURN - ((HALF_TURN - angle) & (TURN - 1))


@portable
def sin_q30(angle: int) -> int:
    """Return the sine of any angle, to within 3 units. It is exact at quarter turns."""
    folded = angle & (HALF_TURN - 1)
    folded = min(folded, HALF_TURN - folded)
    # Past 45 degrees, the cosine of what is left of the quarter converges faster.
    as_cosine = folded > _EIGHTH_TURN
    x_q30 = round_shift(min(folded, QUARTER_TURN - folded) * _HALF_PI_Q30, 30)
    square_q30 = round_shift(x_q30 * x_q30, 30)
    series_q30 = ONE_Q30
    power = 12 if as_cosine else 11
    while power > 1:
        series_q30 = ONE_Q30 - round_shift(square_q30 * series_q30 // (power * (power - 1)), 30)
        power -= 2
    size_q30 = series_q30 if as_cosine else round_shift(series_q30 * x_q30, 30)
    return -size_q30 if angle & HALF_TURN else size_q30


@portable
def cos_q30(angle: int) -> int:
    """Return the cosine of any angle, to within 3 units. It is exact at quarter turns."""
    return sin_q30(angle + QUARTER_TURN)


@portable
def _small_atan(tangent_q30: int) -> int:
    square_q30 = round_shift(tangent_q30 * tangent_q30, 30)
    series_q30 = 0
    power = 25  # Enough for tangents of up to a half.
    while power > 0:
        series_q30 = ONE_Q30 // power - round_shift(square_q30 * series_q30, 30)
        power -= 2
    return tangent_q30 * series_q30 // _HALF_PI_Q30


@portable
def atan2(y: int, x: int) -> int:
    """Return the angle from +X to (x, y), as `wrap_angle` would. (0, 0) gives 0."""
    short, long = min(abs(x), abs(y)), max(abs(x), abs(y))
    if long == 0:
        return 0
    while long >= 1 << 32:
        short, long = short >> 1, long >> 1
    if 2 * short <= long:
        angle = _small_atan((short << 30) // long)
    else:
        angle = _EIGHTH_TURN - _small_atan(((long - short) << 30) // (long + short))
    if abs(y) > abs(x):
        angle = QUARTER_TURN - angle
    if x < 0:
        angle = HALF_TURN - angle
    return wrap_angle(-angle if y < 0 else angle)
