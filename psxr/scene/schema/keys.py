"""Keyframes, as tables inside whatever they move."""

from typing import Annotated

from psxr.fixed import Easing
from psxr.scene.schema.section import BadValue, Expect, Section
from psxr.scene.schema.values import Seconds

SMOOTH = "smooth"
CURVES = tuple(name.lower() for name in Easing.__members__)
EASES = (*CURVES, SMOOTH)

Curve = Annotated[str, Expect(f"one of {', '.join(CURVES)}", CURVES.__contains__)]
Ease = Annotated[str, Expect(f"one of {', '.join(EASES)}", EASES.__contains__)]


class Key(Section):
    """Values at one moment. `ease` shapes the way there from the key before."""

    time: Seconds
    ease: Ease = "linear"


class Keyed(Section):
    """A table that can have keys. Each kind narrows `keys` to its own."""

    keys: tuple[Key, ...] = ()
    loop_keys: bool = False  # Start again after the last key.

    def check(self) -> None:
        check_order("key", [key.time for key in self.keys])


def check_order(kind: str, times: list[float]) -> None:
    for i in range(1, len(times)):
        if times[i] < times[i - 1]:
            raise BadValue(f"{kind}[{i}].time", f"is before that of the {kind} above it")
