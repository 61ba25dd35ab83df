"""What a picture must hold, and the named points that cameras aim at."""

from typing import Annotated, ClassVar

from psxr.camera.framing import DEFAULT_FILL
from psxr.scene.schema.section import Expect, Section
from psxr.scene.schema.values import (
    Coordinate,
    Corners,
    Distance,
    Fov,
    Names,
    Pair,
    Point,
    Share,
    Target,
    between,
)

Sun = Annotated[
    bool | tuple[Coordinate, Coordinate, Coordinate],
    Expect("true, or three numbers that point towards it", lambda sun: sun != (0, 0, 0)),
]


class Anchor(Section):
    """A named point: an object's origin plus `offset`, or `default` if there is no such object."""

    LIVE: ClassVar = frozenset({"default", "offset"})

    name: str
    object: str | None = None  # By default, the one of the same name.
    offset: Point = (0, 0, 0)
    default: Point | None = None


class SceneFraming(Section):
    """Heights are shares of the picture, from its bottom."""

    subject: Names = ()  # With no box either, the whole scene.
    box: Corners | None = None
    sweep: Point | None = None  # The subject must also fit when moved this far either way.
    orbit: Pair | None = None
    fov: Fov | None = None
    fill: Annotated[float, between(0.01, 1)] = DEFAULT_FILL
    anchor: Target | None = None
    anchor_height: Share = 0.5
    head_room: Share = 0
    all_round: bool = False
    room: Corners | None = None
    max_distance: Distance | None = None
    sun: Sun = False  # True takes it from the first directional light.
    sun_height: Share = 0.8
