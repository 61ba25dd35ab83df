"""What a sprite sheet shows."""

from typing import Annotated

from msgspec import Meta

from psxr.scene.schema import BadValue, Section
from psxr.scene.schema.scene import FrameSize
from psxr.scene.schema.section import Expect
from psxr.scene.schema.values import Angle, Fov, Names, between, whole

MAX_POSES = 1024

Pixel = Annotated[int, Meta(ge=-16_384, le=16_384)]


class Sheet(Section):
    """A row for each clip and direction, and a column for each pose."""

    clips: Names = ()  # By default, the one that a turntable would play.
    directions: Annotated[int, whole(1, 360)] = 8
    count: Annotated[int, whole(1, MAX_POSES)] | None = None  # Poses; 8 for a clip that moves.
    fps: Annotated[float, between(0.001, 1000)] | None = None  # Poses a second, instead.
    size: FrameSize = (64, 64)  # Of a cell.
    pitch: Annotated[float, between(-90, 90)] = 30  # How far the camera looks down.
    front: Angle = 0  # The side that the first row shows: 0 is +Z, and 90 is +X.
    fov: Fov | None = None  # By default, the view is orthographic.
    loop: bool | None = None  # By default, a clip loops if it ends as it began.
    in_place: bool | None = None  # By default, loops do not travel.
    pixels_per_unit: Annotated[float, between(1e-9, 1e12)] | None = None  # In the model's file.
    foot: Annotated[tuple[Pixel, Pixel], Expect("two whole numbers of pixels")] | None = None

    def check(self) -> None:
        if self.count and self.fps:
            raise BadValue("fps", "give either a count of poses or a rate")
