"""Zoom, bumps, shake and flash, for a camera or for its HUD."""

from typing import Annotated, ClassVar

from psxr.camera.effects import MAX_TEMPO, MAX_ZOOM, MIN_ZOOM
from psxr.scene.schema.keys import Curve
from psxr.scene.schema.section import BadValue, Section
from psxr.scene.schema.values import MAX_SECONDS, Color, Reach, Seconds, Share, between, whole

Zoom = Annotated[float, between(MIN_ZOOM, MAX_ZOOM)]
Bump = Annotated[float, between(-MAX_ZOOM, MAX_ZOOM)]
Rate = Annotated[float, between(0, 1000)]

EFFECT_SETTINGS = (
    *("zoom", "bump_decay", "tempo", "tempo_start", "tempo_bump"),
    *("trauma_decay", "shake_size", "shake_roll", "shake_rate", "seed"),
)
_HAPPENINGS = ("zoom", "bump", "shake", "trauma", "flash")


class Effect(Section):
    """What starts at one moment. `seconds` is the length of a zoom, a shake or a flash."""

    time: Seconds
    seconds: Seconds = 0.5
    zoom: Zoom | None = None
    ease: Curve = "ease_in_out"
    bump: Bump | None = None
    shake: Reach | None = None
    trauma: Share | None = None
    flash: Color | None = None
    opacity: Share = 1

    def check(self) -> None:
        if not any(map(self.has, _HAPPENINGS)):
            raise BadValue("zoom", f"give at least one of {', '.join(_HAPPENINGS)}")


class Hud(Section):
    """The keys that a camera shares with its HUD. Those left out keep the defaults of `Effects`."""

    LIVE: ClassVar = frozenset(EFFECT_SETTINGS)

    zoom: Zoom | None = None
    bump_decay: Annotated[float, between(0.001, 1000)] | None = None
    tempo: Annotated[float, between(0, MAX_TEMPO)] | None = None
    tempo_start: Annotated[float, between(-MAX_SECONDS, MAX_SECONDS)] | None = None
    tempo_bump: Bump | None = None
    trauma_decay: Rate | None = None
    shake_size: Reach | None = None
    shake_roll: Annotated[float, between(0, 180)] | None = None
    shake_rate: Rate | None = None
    seed: Annotated[int, whole(0, 1_000_000)] | None = None
    effects: tuple[Effect, ...] = ()
