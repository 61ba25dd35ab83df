"""What the names in a scene stand for: objects, anchors and cameras."""

from fractions import Fraction
from typing import NamedTuple

from psxr.assets.messages import unknown_name
from psxr.camera.geometry import along
from psxr.camera.units import Triple
from psxr.errors import Error
from psxr.scene.schema import Anchor, BadValue, Scene, SceneFraming, Section, Thing
from psxr.scene.schema.values import several
from psxr.scene.timeline import position_at

_PLACE_KEYS = ("target", "look_at", "position")
_CAMERA_KEYS = ("camera", "screen")


class Place(NamedTuple):
    """A point that goes with a thing, or with none, stays where it is."""

    thing: Thing | None
    offset: Triple

    def at(self, time: Fraction) -> Triple:
        return along(position_at(self.thing, time), self.offset, 1) if self.thing else self.offset


class Places:
    """A scene's names. Where two share one an anchor wins, and otherwise the first."""

    def __init__(self, scene: Scene) -> None:
        self._scene = scene
        self._things = {thing.name: thing for thing in reversed(scene.things) if thing.name}
        self._anchors = {anchor.name: anchor for anchor in reversed(scene.anchors)}

    def __getitem__(self, point: Triple | str) -> Place:
        if not isinstance(point, str):
            return Place(None, point)
        if anchor := self._anchors.get(point):
            return self._anchored(anchor)
        return Place(self.thing(point), (0, 0, 0))

    def thing(self, name: str) -> Thing:
        if name not in self._things:
            raise unknown_name("object", name, [*self._things, *self._anchors])
        return self._things[name]

    def is_anchor(self, name: str) -> bool:
        return name in self._anchors

    def point_at(self, point: Triple | str | None, time: Fraction) -> Triple | None:
        """A point as it is, and a name as the place of that anchor or object."""
        return self[point].at(time) if isinstance(point, str) else point

    def named_by(self, section: Section) -> list[Place]:
        """The places that a table names. One that is not there is an error at its key."""
        keys = ("subject", "anchor") if isinstance(section, SceneFraming) else _PLACE_KEYS
        found = []
        for key in keys:
            for name in several(getattr(section, key, None)):
                try:
                    found += [self[name]] if isinstance(name, str) else []
                except Error as error:
                    raise BadValue(key, str(error)) from None
        return found

    def check(self, section: Section) -> None:
        self.named_by(section)
        if isinstance(section, Anchor):
            self._anchored(section)
        for key in _CAMERA_KEYS:
            if isinstance(name := getattr(section, key, None), str):
                try:
                    camera = self._scene.find_camera(name)
                except Error as error:
                    raise BadValue(key, str(error)) from None
                if key == "screen" and not camera.picture:
                    raise BadValue(key, f"camera {name!r} needs picture = [width, height]")

    def _anchored(self, anchor: Anchor) -> Place:
        name = anchor.object or anchor.name
        if name not in self._things and anchor.default is not None:
            return Place(None, anchor.default)
        if name not in self._things:
            raise BadValue("object", str(unknown_name("object", name, self._things)))
        return Place(self._things[name], anchor.offset)
