"""Keyframes, as tables inside whatever they move."""

from typing import Annotated

from psxr.fixed import Easing
from psxr.scene.schema.section import BadValue, Expect, Section
from psxr.scene.schema.values import Seconds

SMOOTH = "smooth"
EASES = (*(name.lower() for name in Easing.__members__), SMOOTH)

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
        for i in range(1, len(self.keys)):
            if self.keys[i].time < self.keys[i - 1].time:
                raise BadValue(f"key[{i}].time", "is before that of the key above it")
