"""A camera as a scene describes it."""

from typing import Annotated, ClassVar, Literal

from msgspec import Meta

from psxr.camera import MAX_FOV, MIN_FOV
from psxr.scene.schema.keys import Key, Keyed
from psxr.scene.schema.section import BadValue, Expect
from psxr.scene.schema.values import (
    MAX_METRES,
    Angle,
    Angles,
    Offset,
    Pair,
    Point,
    Target,
    between,
)

Fov = Annotated[float, between(MIN_FOV, MAX_FOV)]
Height = Annotated[float, between(0.01, MAX_METRES)]
Reach = Annotated[float, between(0, MAX_METRES)]
Pixel = Annotated[int, Meta(ge=0, le=1024)]
Viewport = Annotated[
    tuple[Pixel, Pixel, Pixel, Pixel],
    Expect("[x, y, width, height] in pixels, not empty", lambda box: box[2] and box[3]),
]

_FOLLOW_KEYS = ("target", "distance", "offset", "orbit", "orbit_speed")
_PLACED_KEYS = ("position", "look_at", "rotation")


class CameraKey(Key):
    position: Point | None = None
    look_at: Point | None = None
    rotation: Angles | None = None
    target: Point | None = None
    distance: Reach | None = None
    offset: Offset | None = None
    orbit: Pair | None = None
    fov: Fov | None = None
    height: Height | None = None


class SceneCamera(Keyed):
    """Where a view is taken from. What is left unsaid is chosen so as to frame the scene."""

    LIVE: ClassVar = frozenset({"fov", "height", *_FOLLOW_KEYS, *_PLACED_KEYS})

    name: str | None = None
    mode: Literal["fixed", "follow", "free_look"] | None = None
    fov: Fov = 60
    projection: Literal["perspective", "orthographic"] = "perspective"
    height: Height | None = None
    viewport: Viewport | None = None
    position: Point | None = None
    look_at: Target | None = None
    rotation: Angles | None = None  # Pitch, yaw and roll. With look_at, only the roll counts.
    target: Target | None = None
    distance: Reach | None = None
    offset: Offset | None = None
    orbit: Pair | None = None
    orbit_speed: Angle | None = None
    keys: tuple[CameraKey, ...] = ()

    def uses(self, name: str) -> bool:
        return any(table.has(name) for table in (self, *self.keys))

    @property
    def follows(self) -> bool:
        return self.mode == "follow" if self.mode else not any(map(self.uses, _PLACED_KEYS))

    def check(self) -> None:
        super().check()
        if self.uses("height") and self.projection != "orthographic":
            raise BadValue("height", 'is only for projection = "orthographic"')
        for name in filter(self.uses, _PLACED_KEYS if self.follows else _FOLLOW_KEYS):
            modes = '"fixed" or "free_look"' if self.follows else '"follow"'
            raise BadValue(name, f"is only for mode = {modes}")
