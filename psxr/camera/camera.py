"""The `Camera` class: modes and validation, over the kernels that do its arithmetic."""

from collections.abc import Sequence
from enum import Enum
from typing import Any, Protocol, Self

import numpy as np
from numpy.typing import NDArray

from psxr import fixed
from psxr.camera import motion
from psxr.camera.state import STATE
from psxr.camera.units import (
    ANGLE,
    COORDINATE,
    DISTANCE,
    FOV,
    MAX_ANGLE,
    ORTHO_HEIGHT,
    Unit,
    angle_step,
    check,
)
from psxr.camera.view import View, axes_q30, view_fields

_MAX_HEIGHT_PX = 1024  # All of VRAM. At the narrowest lens, h still fits the GTE's 16 bits.

Numbers = Sequence[float] | NDArray[Any]
Triple = tuple[float, float, float]


class Positioned(Protocol):
    """Anything that has a place in the world, such as an object of a scene."""

    @property
    def position(self) -> Numbers: ...


Target = Numbers | Positioned


class CameraMode(Enum):
    """What moves a camera."""

    FIXED = "fixed"
    FOLLOW = "follow"
    FREE_LOOK = "free_look"


def _locate(name: str, target: Target | None) -> fixed.Vector:
    point: fixed.Vector = COORDINATE.several(name, getattr(target, "position", target), 3)
    return point


def _directions(rows_q30: fixed.Matrix) -> tuple[Triple, Triple, Triple]:
    a, b, c = ((x / fixed.ONE_Q30, y / fixed.ONE_Q30, z / fixed.ONE_Q30) for x, y, z in rows_q30)
    return a, b, c


class Camera:
    """A fixed-point camera, in metres, degrees and seconds.

    With zero angles it looks along -Z, with +Y up. It starts in FIXED mode. A bad value raises
    `psxr.Error` and changes nothing.
    """

    __slots__ = ("_earlier_mode", "_mode", "_state", "_target")

    def __init__(
        self, position: Numbers = (0, 0, 0), angles: Numbers = (0, 0, 0), fov: float = 60
    ) -> None:
        self._state: np.void = np.zeros(1, STATE)[0]
        self._mode = self._earlier_mode = CameraMode.FIXED
        self._target: Target | None = None
        self._place(position, angles)
        self.fov = fov
        self.max_angles = (90, 180, 90)

    def __repr__(self) -> str:
        return f"<Camera {self._mode.name} at {self.position}, angles {self.angles}>"

    def copy(self) -> Self:
        """Return an independent camera that follows the same target."""
        twin = object.__new__(type(self))
        twin._state = np.array([self._state])[0]
        twin._mode, twin._earlier_mode, twin._target = self._mode, self._earlier_mode, self._target
        return twin

    __copy__ = copy

    def view(self, height_px: int) -> View:
        """Return the integers that draw this camera's picture in a viewport of that height."""
        height = check("the viewport's height", height_px, 1, _MAX_HEIGHT_PX, "pixels")
        return View(*view_fields(self._state, round(height)))

    # Modes

    @property
    def mode(self) -> CameraMode:
        """The current mode."""
        return self._mode

    def fix(self, position: Numbers | None = None, angles: Numbers | None = None) -> None:
        """Enter FIXED mode, and remember the mode that was left."""
        self._place(position, angles)
        if self._mode is not CameraMode.FIXED:
            self._mode, self._earlier_mode = CameraMode.FIXED, self._mode

    def clear_fixed(self) -> None:
        """Go back to the mode that `fix` interrupted."""
        if self._mode is not CameraMode.FIXED:
            return
        if self._earlier_mode is CameraMode.FOLLOW:
            self._state["target"] = _locate("target", self._target)
        self._mode, self._earlier_mode = self._earlier_mode, CameraMode.FIXED
        self._settle()

    def follow(self, target: Target, distance: float = 3, offset: Numbers = (0, 0)) -> None:
        """Enter FOLLOW mode: orbit a point, or anything with a `position`, and face it."""
        state = self._state
        state["target"], state["distance"], state["offset"] = (
            _locate("target", target),
            DISTANCE.one("distance", distance),
            COORDINATE.several("offset", offset, 2),
        )
        self._mode, self._target = CameraMode.FOLLOW, target
        self._settle()

    def clear_follow(self) -> None:
        """Forget the target. A following camera becomes FIXED where it stands."""
        self._target = None
        self._leave(CameraMode.FOLLOW)

    def free_look(self, position: Numbers | None = None, angles: Numbers | None = None) -> None:
        """Enter FREE_LOOK mode, to be steered by `turn_by` and `position`."""
        self._place(position, angles)
        self._mode = CameraMode.FREE_LOOK

    def clear_free_look(self) -> None:
        """End FREE_LOOK mode. The camera becomes FIXED where it stands."""
        self._leave(CameraMode.FREE_LOOK)

    def update(self, dt: float = 0) -> None:
        """In FOLLOW mode, read the target again and orbit at `orbit_speed` for `dt` seconds."""
        yaw = angle_step("orbit_speed", self.orbit_speed, dt)
        if self._mode is CameraMode.FOLLOW:
            self._state["target"] = _locate("target", self._target)
            self._advance_orbit(0, yaw)

    # Place and direction

    @property
    def position(self) -> Triple:
        """Where the camera is."""
        x, y, z = self._read("position", COORDINATE)
        return x, y, z

    @position.setter
    def position(self, position: Numbers) -> None:
        self._state["position"] = COORDINATE.several("position", position, 3)

    @property
    def angles(self) -> Triple:
        """Pitch (up), yaw (left) and roll (left side down). Setting wraps, and does not clamp."""
        pitch, yaw, roll = self._read("angles", ANGLE)
        return pitch, yaw, roll

    @angles.setter
    def angles(self, angles: Numbers) -> None:
        self._state["angles"] = [fixed.wrap_angle(a) for a in ANGLE.several("angles", angles, 3)]

    @property
    def max_angles(self) -> Triple:
        """How far `turn_by` can take each angle either way. At 180 it wraps instead."""
        pitch, yaw, roll = self._read("max_angles", MAX_ANGLE)
        return pitch, yaw, roll

    @max_angles.setter
    def max_angles(self, angles: Numbers) -> None:
        self._state["max_angles"] = MAX_ANGLE.several("max_angles", angles, 3)

    @property
    def fov(self) -> float:
        """The vertical field of view."""
        return FOV.to_float(int(self._state["fov"]))

    @fov.setter
    def fov(self, fov: float) -> None:
        self._state["fov"] = FOV.one("fov", fov)

    @property
    def ortho_height(self) -> float | None:
        """The metres that an orthographic picture's height shows, or None for perspective."""
        return ORTHO_HEIGHT.to_float(int(self._state["ortho_height"])) or None

    @ortho_height.setter
    def ortho_height(self, height: float | None) -> None:
        shown = 0 if height is None else ORTHO_HEIGHT.one("ortho_height", height)
        self._state["ortho_height"] = shown

    def turn_by(
        self, pitch: float = 0, yaw: float = 0, roll: float = 0, *, dt: float | None = None
    ) -> None:
        """Add to the angles, within `max_angles`. With `dt`, they are degrees a second."""
        change = (
            angle_step("pitch", pitch, dt),
            angle_step("yaw", yaw, dt),
            angle_step("roll", roll, dt),
        )
        motion.turn(self._state, change)

    def look_at(self, target: Target) -> None:
        """Face a point, or anything with a `position`, keeping the roll."""
        motion.aim(self._state, _locate("look_at", target))

    @property
    def rotation_matrix(self) -> tuple[Triple, Triple, Triple]:
        """The rows of the matrix that turns the camera's directions into the world's."""
        return _directions(fixed.transpose(axes_q30(self._state)))

    @property
    def inverse_rotation_matrix(self) -> tuple[Triple, Triple, Triple]:
        """The rows of the matrix that turns the world's directions into the camera's."""
        return _directions(axes_q30(self._state))

    @property
    def right(self) -> Triple:
        """The unit vector towards the right of the picture."""
        return self.inverse_rotation_matrix[0]

    @property
    def up(self) -> Triple:
        """The unit vector towards the top of the picture."""
        return self.inverse_rotation_matrix[1]

    @property
    def forward(self) -> Triple:
        """The unit vector along which the camera looks."""
        x, y, z = self.inverse_rotation_matrix[2]
        return 0 - x, 0 - y, 0 - z  # Plain negation would give -0.0.

    # Following

    @property
    def target(self) -> Target | None:
        """What is followed, as it was given. Setting it keeps the mode, distance and orbit."""
        return self._target

    @target.setter
    def target(self, target: Target) -> None:
        self._state["target"] = _locate("target", target)
        self._target = target
        self._settle()

    @property
    def distance(self) -> float:
        """How far a following camera backs away from its target."""
        return DISTANCE.to_float(int(self._state["distance"]))

    @distance.setter
    def distance(self, distance: float) -> None:
        self._state["distance"] = DISTANCE.one("distance", distance)
        self._settle()

    @property
    def offset(self) -> tuple[float, float]:
        """How far a following camera then steps right and up. It still faces its target."""
        right, up = self._read("offset", COORDINATE)
        return right, up

    @offset.setter
    def offset(self, offset: Numbers) -> None:
        self._state["offset"] = COORDINATE.several("offset", offset, 2)
        self._settle()

    @property
    def orbit(self) -> tuple[float, float]:
        """Pitch above the target, within 37.8 either way, and yaw: 0 stands on +Z, 90 on +X."""
        pitch, yaw = self._read("orbit", ANGLE)
        return pitch, yaw

    @orbit.setter
    def orbit(self, orbit: Numbers) -> None:
        motion.set_orbit(self._state, *ANGLE.several("orbit", orbit, 2))
        self._settle()

    @property
    def orbit_roll(self) -> float:
        """The roll of a following camera. The offset turns with it."""
        return ANGLE.to_float(int(self._state["orbit_roll"]))

    @orbit_roll.setter
    def orbit_roll(self, roll: float) -> None:
        self._state["orbit_roll"] = fixed.wrap_angle(ANGLE.one("orbit_roll", roll))
        self._settle()

    @property
    def orbit_speed(self) -> float:
        """The yaw that `update` adds to the orbit each second."""
        return ANGLE.to_float(int(self._state["orbit_speed"]))

    @orbit_speed.setter
    def orbit_speed(self, speed: float) -> None:
        self._state["orbit_speed"] = ANGLE.one("orbit_speed", speed)

    def orbit_by(self, pitch: float = 0, yaw: float = 0, *, dt: float | None = None) -> None:
        """In FOLLOW mode, add to the orbit. With `dt`, the angles are degrees a second."""
        change = angle_step("pitch", pitch, dt), angle_step("yaw", yaw, dt)
        if self._mode is CameraMode.FOLLOW:
            self._advance_orbit(*change)

    def reset_orbit(self) -> None:
        """Return the orbit's pitch, yaw and roll to zero."""
        self.orbit, self.orbit_roll = (0, 0), 0

    @property
    def delta_offset(self) -> Triple:
        """The vector from the target to the camera in FOLLOW mode, and otherwise zero."""
        if self._mode is not CameraMode.FOLLOW:
            return 0.0, 0.0, 0.0
        x, y, z = map(fixed.to_float, (self._state["position"] - self._state["target"]).tolist())
        return x, y, z

    @property
    def swing_target(self) -> Triple:
        """A point kept for the program to swing towards. It moves nothing by itself."""
        x, y, z = self._read("swing_target", COORDINATE)
        return x, y, z

    @swing_target.setter
    def swing_target(self, target: Target) -> None:
        self._state["swing_target"] = _locate("swing_target", target)

    def _read(self, field: str, unit: Unit) -> list[float]:
        return [unit.to_float(value) for value in self._state[field].tolist()]

    def _place(self, position: Numbers | None, angles: Numbers | None) -> None:
        point = None if position is None else COORDINATE.several("position", position, 3)
        if angles is not None:
            self.angles = angles
        if point is not None:
            self._state["position"] = point

    def _leave(self, mode: CameraMode) -> None:
        if self._mode is mode:
            self._mode = self._earlier_mode = CameraMode.FIXED
        elif self._earlier_mode is mode:
            self._earlier_mode = CameraMode.FIXED

    def _advance_orbit(self, pitch: int, yaw: int) -> None:
        old_pitch, old_yaw = self._state["orbit"].tolist()
        motion.set_orbit(self._state, old_pitch + pitch, old_yaw + yaw)
        self._settle()

    def _settle(self) -> None:
        if self._mode is CameraMode.FOLLOW:
            motion.stand_on_orbit(self._state)
