"""Held keys and sticks, as one intention."""

import math
from typing import NamedTuple

DEAD_ZONE = 0.2
AXES = ("left_x", "left_y", "right_x", "right_y", "left_trigger", "right_trigger")

_HURRY = 4


class Intent(NamedTuple):
    """Rates from -1 to 1, or more in a hurry."""

    right: float
    up: float
    forward: float
    turn_right: float
    turn_up: float


class Controls:
    def __init__(self) -> None:
        self.held: set[str] = set()
        self.axes = dict.fromkeys(AXES, 0.0)

    @property
    def intent(self) -> Intent:
        axes = self.axes
        right, back = _past_dead_zone(axes["left_x"], axes["left_y"])
        turn_right, turn_down = _past_dead_zone(axes["right_x"], axes["right_y"])
        up, _ = _past_dead_zone(axes["right_trigger"] - axes["left_trigger"], 0)
        rates = (
            self._between("a", "d") + right,
            self._between("q", "e") + up,
            self._between("s", "w") - back,
            self._between("left", "right") + turn_right,
            self._between("down", "up") - turn_down,
        )
        return Intent._make(self._pace * min(max(rate, -1), 1) for rate in rates)

    @property
    def scrub(self) -> float:
        """Seconds of the scene to pass in each second."""
        return self._pace * (self._between("[", "]") + self._between("pad_left", "pad_right"))

    @property
    def _pace(self) -> int:
        return _HURRY if self.held & {"left shift", "right shift"} else 1

    def _between(self, less: str, more: str) -> int:
        return (more in self.held) - (less in self.held)


def _past_dead_zone(x: float, y: float) -> tuple[float, float]:
    """The zone is round, and the rate rises from nothing at its edge."""
    length = math.hypot(x, y)
    if length <= DEAD_ZONE:
        return 0, 0
    gain = (min(length, 1) - DEAD_ZONE) / (1 - DEAD_ZONE) / length
    return x * gain, y * gain
