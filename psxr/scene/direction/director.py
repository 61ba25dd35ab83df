"""One camera of a scene at any moment: its rigging, smoothing, beats and effects together."""

import math
from fractions import Fraction
from typing import TYPE_CHECKING

from psxr.camera import Camera, Station
from psxr.fixed import exact
from psxr.scene.direction.happenings import Happenings
from psxr.scene.direction.rigging import START, Rigging
from psxr.scene.direction.takes import Dressing, Take, take_of
from psxr.scene.schema import Beat, SceneCamera, Section
from psxr.scene.schema.beats import timed_beats
from psxr.scene.schema.keys import Keyed
from psxr.scene.stage import Stage

if TYPE_CHECKING:
    from psxr.scene.direction.cutscenes import Cutscenes
    from psxr.scene.direction.trails import Trail


class Director:
    """It lasts until one of the tables that it `reads` is edited. Threads share it."""

    def __init__(self, stage: Stage, described: SceneCamera) -> None:
        self._stage, self._described = stage, described
        with stage.blaming(described):
            self._rigging = rigging = Rigging(stage, described)
        template = Camera()
        template.layers, template.bounds = described.layers, described.bounds
        template.aspect, template.pixel_snap = rigging.lens(START).aspect, described.pixel_snap
        self._happenings = Happenings(described, template)

        own, beats = self._read_by(described), self._beats()
        self.reads = {stage.scene, *stage.scene.anchors, *stage.scene.beats, *own}
        if rigging.minds_fog:
            self.reads.add(stage.scene.fog)
        self.reads.update(*(self._read_by(beat) for _, beat in beats))
        keyed = [table for table in own if isinstance(table, Keyed) and table.keys]
        carrier = rigging.saved and rigging.saved.thing
        moves = bool(keyed or described.sections or (carrier and any(carrier.spin)))
        turns = bool(described.orbit_speed)

        self._trail: Trail | None = None
        is_smoothed = described.smoothing or described.dead_zone or described.look_ahead
        if is_smoothed and (moves or (turns and not rigging.orbits)):
            from psxr.scene.direction import trails

            key_times = [exact(key.time) for table in keyed for key in table.keys]
            with stage.blaming(described):
                self._trail = trails.Trail(stage.scene, described, rigging, key_times)
        self._cutscenes: Cutscenes | None = None
        if beats:
            from psxr.scene.direction import cutscenes

            home = cutscenes.Home(described, self._home, rigging.confiner, rigging.lens(START))
            self._cutscenes = cutscenes.Cutscenes(stage, home, beats)

        # The commonest cameras are worked out once.
        self._first: Take | None = None
        first = self.take(START)
        if not (moves or beats) and self._happenings.are_still and (rigging.orbits or not turns):
            self._first, self._first_yaw = first, rigging.orbit(START)[1]

    def take(self, time: Fraction) -> Take:
        """Its camera must not be changed."""
        if (first := self._first) is None:
            return self._take(*self._camera(time))
        if not (speed := self._described.orbit_speed):
            return first
        turn = speed * (time.numerator / time.denominator)
        return self._take(first.camera.turned_to((self._first_yaw + turn) % 360))

    def _take(self, camera: Camera, dressing: Dressing | None = None) -> Take:
        return take_of(self._stage.scene, self._described, self._rigging.viewport, camera, dressing)

    def _camera(self, time: Fraction) -> tuple[Camera, Dressing | None]:
        camera, _ = self._own_camera(time)
        station, dressing = (self._cutscenes and self._cutscenes.at(time)) or (None, None)
        if station:
            with self._stage.blaming(self._described):
                station.camera(camera).bounds = None
        return camera, dressing

    def _own_camera(self, time: Fraction) -> tuple[Camera, float]:
        camera = self._happenings.camera(float(time))
        with self._stage.blaming(self._described):
            distance = self._rigging.place(camera, time, self._rigging.section_at(time))
            if self._trail:
                frame = math.floor(time * exact(self._stage.scene.fps))
                camera.drift_by(self._trail.drift(frame))
        return camera, distance

    def _home(self, time: Fraction) -> Station:
        camera, distance = self._own_camera(time)
        return Station.of(camera, max(distance, 1))

    def _beats(self) -> list[tuple[float, Beat]]:
        scene = self._stage.scene
        names: set[str | None] = {self._described.name} if self._described.name else set()
        if self._described is self._stage.first_camera:
            names.add(None)
        return [(start, beat) for start, beat in timed_beats(scene.beats) if beat.camera in names]

    def _read_by(self, root: Section) -> set[Section]:
        """The tables within one, and those elsewhere that they take places from."""
        stage, tables = self._stage, [table for _, table in root.walk()]
        things = (place.thing for table in tables for place in stage.places.named_by(table))
        read: set[Section] = {*tables, *filter(None, things)}
        if any(getattr(table, "sun", None) is True for table in tables):
            read.update(stage.scene.lights)
        if self._rigging.saved:
            read.add(self._rigging.saved.thing)
        return read
