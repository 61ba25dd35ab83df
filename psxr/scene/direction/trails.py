"""How far a smoothed camera trails its goal, stepped from frame 0 and remembered."""

import bisect
import threading
from fractions import Fraction

import numpy as np
from numpy.typing import NDArray

from psxr import fixed
from psxr.camera import Camera
from psxr.camera.chase import HANDOVER, SNAP, STEP, TRAVEL
from psxr.camera.smoothed import CHASE_SETTINGS
from psxr.errors import Error
from psxr.scene.direction.rigging import START, Rigging
from psxr.scene.schema import Scene, SceneCamera

MAX_FRAMES = 3_000_000  # Over a day at 30 frames a second.

_CHUNK = 64
_INSTANT = Fraction(1, 1_000_000)


class Trail:
    """Threads share it. The goal is also read between frames, at each key and handover."""

    def __init__(
        self, scene: Scene, described: SceneCamera, rigging: Rigging, key_times: list[Fraction]
    ) -> None:
        self._scene, self._described, self._rigging = scene, described, rigging
        self._chaser = Camera()
        for name in CHASE_SETTINGS:
            setattr(self._chaser, name, getattr(described, name))
        just_before = (time - _INSTANT for time in key_times)  # A key can be a jump.
        self._events = sorted({*key_times, *just_before, *rigging.section_times})
        self._chunks: list[NDArray[np.int64]] = []
        self._lock = threading.Lock()
        self._time, self._section = START, rigging.section_at(START)
        self._goal = self._read()

    def drift(self, frame: int) -> NDArray[np.int64]:
        """What `Camera.drift_by` takes."""
        if frame >= MAX_FRAMES:
            raise Error(f"a smoothed camera is stepped through at most {MAX_FRAMES:,} frames")
        with self._lock:
            while len(self._chunks) <= frame // _CHUNK:
                self._chunks.append(self._next_chunk())
        drift: NDArray[np.int64] = self._chunks[frame // _CHUNK][frame % _CHUNK]
        return drift

    def _next_chunk(self) -> NDArray[np.int64]:
        first, steps, last_steps = len(self._chunks) * _CHUNK, [], []
        for frame in range(first, first + _CHUNK):
            end = self._scene.time_of(frame)
            passed = bisect.bisect_right(self._events, self._time)
            for time in [*self._events[passed : bisect.bisect_left(self._events, end)], end]:
                steps.append(self._step(time, TRAVEL))
                while self._section < self._rigging.section_at(time):
                    snaps = self._described.sections[self._section].snap
                    self._section += 1
                    steps.append(self._step(time, SNAP if snaps else HANDOVER))
            last_steps.append(len(steps) - 1)
        return self._chaser.take_steps(np.array(steps, STEP))[last_steps]

    def _step(self, time: Fraction, kind: int) -> tuple[object, ...]:
        seconds, self._time = float(time - self._time), time
        before, self._goal = self._goal, self._read()
        moved, turned = map(fixed.subtract, self._goal, before)
        # An orbit is never smoothed: its angles only say how the dead zone lies.
        return seconds, moved, (0, 0, 0) if self._rigging.orbits else turned, self._goal[1], kind

    def _read(self) -> tuple[fixed.Vector, fixed.Vector]:
        rigging, time = self._rigging, self._time
        if rigging.orbits:
            point, (pitch, yaw) = rigging.followed(time, self._section), rigging.orbit(time)
            angles = -pitch, yaw, 0.0
        else:
            rigging.place(camera := Camera(), time, self._section)
            point, angles = camera.position, camera.angles
        x, y, z = map(fixed.from_float, point)
        pitch, yaw, roll = map(fixed.from_degrees, angles)
        return (x, y, z), (pitch, yaw, roll)
