"""Where a scene's camera is wanted at a moment, before smoothing, beats and shake."""

import bisect
import functools
from fractions import Fraction
from typing import Any

from psxr.camera import MAX_FOV, MIN_FOV, Camera, Station
from psxr.camera.framing import DEFAULT_ORBIT, middle_of
from psxr.camera.geometry import along, between, length, orbit_axes
from psxr.camera.motion import MAX_ORBIT_PITCH
from psxr.camera.shots import Confine, unconfined
from psxr.camera.units import MIN_ORTHO_HEIGHT, Triple
from psxr.fixed import exact
from psxr.scene.direction.framers import Framer, Lens, whole_scene_station
from psxr.scene.direction.takes import pixel_aspect_of
from psxr.scene.schema import SceneCamera
from psxr.scene.stage import Stage
from psxr.scene.timeline import fog_range, value_at

START = Fraction(0)

_USUAL_DISTANCE = 5.0


class Rigging:
    """Reads a camera's table. `section` counts the handovers that have happened."""

    def __init__(self, stage: Stage, described: SceneCamera) -> None:
        scene = stage.scene
        self._stage, self._described = stage, described
        self.viewport = described.viewport_in(scene.size)
        self._pixel_aspect = pixel_aspect_of(scene, described)
        self.section_times = [exact(section.time) for section in described.sections]
        self._follows = described.follows
        self._is_placed = described.uses("position") or described.uses("rotation")
        self._aim_key = "target" if self._follows else "look_at"
        self._framer = described.framing and Framer(stage, described.framing, None)
        self.saved = None
        if described.saved is not None:
            from psxr.scene.direction.saved_cameras import SavedCamera

            self.saved = SavedCamera(stage, described)
        # For each section: which one's target holds, and the moment that it is paused at.
        self._sources: list[tuple[int, Fraction | None]] = [(0, None)]
        for i, (time, section) in enumerate(
            zip(self.section_times, described.sections, strict=True)
        ):
            source, paused = self._sources[-1]
            paused = time if paused is None else paused
            self._sources.append((source, paused) if section.target is None else (i + 1, None))

    @property
    def orbits(self) -> bool:
        """Does it stand on an orbit around its target, as a `Camera` in FOLLOW mode does?"""
        return self._follows and not self._framer and not self.saved

    @property
    def minds_fog(self) -> bool:
        """Can the fog decide its distance?"""
        scene, described = self._stage.scene, self._described
        is_fogged = described.fog and scene.fog.mode != "off"
        is_free = self.orbits and not described.uses("distance")
        return is_fogged and is_free and not scene.is_turntable

    def section_at(self, time: Fraction) -> int:
        return bisect.bisect_right(self.section_times, time)

    def place(self, camera: Camera, time: Fraction, section: int) -> float:
        """Put a camera in place, and return how far away its subject is."""
        described = self._described
        camera.fov = self._fov(time)
        if self.saved:
            self.saved.place(camera, time)
            distance = _USUAL_DISTANCE
        elif self._framer:
            distance = self._frame(self._framer, camera, time)
        elif self._is_placed:
            distance = self._stand(camera, time, section)
        else:
            distance = self._orbit(camera, time, section)
        if described.projection == "orthographic":
            height = self._value("height", time) or camera.ortho_height or self._height
            camera.ortho_height = max(height, MIN_ORTHO_HEIGHT)
        if described.mode == "free_look":
            camera.free_look()
        elif not self._follows:
            camera.clear_follow()
        return distance

    def aim(self, time: Fraction, section: int) -> Triple | None:
        """The point that it follows or looks at, if the scene gives one."""
        source, paused = self._sources[section]
        time, described = time if paused is None else paused, self._described
        given = (
            described.sections[source - 1].target if source else self._value(self._aim_key, time)
        )
        point = self._stage.places.point_at(given, time)
        return point and along(point, described.target_offset, 1)

    def followed(self, time: Fraction, section: int) -> Triple:
        return self.aim(time, section) or self._solved.aim

    def confiner(self, time: Fraction) -> Confine:
        """What keeps a station within the room of the camera's own framing."""
        return self._framer.fit(self.lens(time), time)[1] if self._framer else unconfined

    def orbit(self, time: Fraction) -> tuple[float, float]:
        described = self._described
        usual = (0, 0) if described.uses("distance") else DEFAULT_ORBIT
        pitch, yaw = self._value("orbit", time) or usual
        return pitch, (yaw + (described.orbit_speed or 0) * float(time)) % 360

    def lens(self, time: Fraction) -> Lens:
        described = self._described
        return Lens(
            self.viewport[2:],
            self._pixel_aspect,
            self._fov(time),
            self._value("orbit", time) or DEFAULT_ORBIT,
            bool(described.orbit_speed),
            described.projection == "orthographic",
        )

    def _value(self, name: str, time: Fraction) -> Any:
        return value_at(self._described, name, time)

    def _fov(self, time: Fraction) -> float:
        return float(min(max(self._value("fov", time), MIN_FOV), MAX_FOV))

    def _frame(self, framer: Framer, camera: Camera, time: Fraction) -> float:
        lens = self.lens(time)
        station, confine = framer.fit(lens, time)
        turn = (self._described.orbit_speed or 0) * float(time) % 360
        station = confine(station.moved(turn) if turn else station)
        yaw = framer.orbit(lens)[1] + turn
        camera.angles = 0, yaw, 0  # It decides the yaw of a view from above.
        station.camera(camera)
        return station.distance

    def _stand(self, camera: Camera, time: Fraction, section: int) -> float:
        position = self._value("position", time) or (0, 0, 0)
        camera.fix(position, self._value("rotation", time) or (0, 0, 0))
        if (aim := self.aim(time, section)) is None:
            return _USUAL_DISTANCE
        camera.look_at(aim)
        return length(between(position, aim))

    def _orbit(self, camera: Camera, time: Fraction, section: int) -> float:
        target, distance = self.followed(time, section), self._value("distance", time)
        distance = self._solved.distance if distance is None else distance
        camera.orbit = self.orbit(time)
        camera.follow(target, max(distance, 0), self._value("offset", time) or (0, 0))
        return float(distance)

    @functools.cached_property
    def _solved(self) -> Station:
        """For a target or a distance that the scene leaves out."""
        lens, (pitch, yaw) = self.lens(START), self.orbit(START)
        turns = lens.all_round or any(key.has("orbit") for key in self._described.keys)
        orbit = min(max(pitch, -MAX_ORBIT_PITCH), MAX_ORBIT_PITCH), yaw
        lens = lens._replace(orbit=orbit, all_round=turns)
        aim, (near, far) = self.aim(START, 0), fog_range(self._stage.scene.fog, START)
        station = whole_scene_station(self._stage, lens, aim)
        if self._described.uses("distance"):
            distance = station.distance
        elif self.minds_fog and station.distance >= far:
            distance = 2 * near * far / (near + far)  # Where the fog is half thick.
        else:
            return station
        # The solved aim suits only the solved distance: under a wide ground, it is far below it.
        aim = aim or middle_of(self._stage.outlines.whole, turns)
        return station._replace(aim=aim, position=along(aim, orbit_axes(*orbit)[2], distance))

    @functools.cached_property
    def _height(self) -> float:
        """What an orthographic picture must show to hold the scene, as the camera first stands."""
        if self.saved or self._is_placed:
            first = Camera()
            if self.saved:
                self.saved.place(first, START)
            else:
                self._stand(first, START, 0)
            lens = self.lens(START)._replace(orbit=(-first.angles[0], first.angles[1]))
            station = whole_scene_station(self._stage, lens, first.position)
        else:
            station = self._solved
        assert station.ortho_height
        return station.ortho_height
