"""Time as a console counts it, for programs that render live."""

import math
import time
from collections.abc import Callable

from psxr.errors import Error


class FrameClock:
    """Counts the vertical blanks of a display that refreshes `rate` times a second."""

    def __init__(self, rate: float = 60, now: Callable[[], float] = time.monotonic) -> None:
        if not 0 < rate < math.inf:
            raise Error(f"rate: expected refreshes a second, above 0, not {rate!r}")
        self.rate, self._now = rate, now
        self._start = now()
        self.blanks = 0  # As of the last tick.

    def tick(self) -> int:
        """Return the blanks since the last tick. At 0 there is no new frame to draw."""
        before, self.blanks = self.blanks, math.floor((self._now() - self._start) * self.rate)
        return self.blanks - before
