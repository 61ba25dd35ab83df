"""A scene's camera that takes its place from one saved in a model."""

from fractions import Fraction

import numpy as np

from psxr.assets.messages import unknown_name
from psxr.assets.space import as_vector, move, turn
from psxr.camera import MAX_FOV, MIN_FOV, Camera
from psxr.camera.geometry import along, atan2, dot, length, orbit_axes, orbit_of
from psxr.camera.units import MIN_ORTHO_HEIGHT
from psxr.errors import Error
from psxr.scene.schema import BadValue, SceneCamera
from psxr.scene.stage import Stage


class SavedCamera:
    """It moves, turns and scales with its object."""

    def __init__(self, stage: Stage, described: SceneCamera) -> None:
        self._described = described
        props = [
            prop
            for thing, prop in stage.props.items()
            if prop.model.cameras and described.saved_in in (None, thing.name)
        ]
        if not props:
            where = f"object {described.saved_in!r}" if described.saved_in else "the scene"
            raise BadValue("saved", f"no model with a camera in it is shown by {where}")
        self._prop, self.thing = props[0], props[0].thing
        cameras, wanted = self._prop.model.cameras, described.saved
        chosen = [each for i, each in enumerate(cameras) if wanted in (i, each.name)]
        if not chosen:
            problem = Error(f"the model's cameras are numbered from 0 to {len(cameras) - 1}")
            if isinstance(wanted, str):
                problem = unknown_name("saved camera", wanted, (each.name for each in cameras))
            raise BadValue("saved", str(problem))
        self._saved = chosen[0]

    def place(self, camera: Camera, time: Fraction) -> None:
        saved, matrix = self._saved, self._prop.world_from_model(time)
        position = move(matrix, np.array(saved.position))
        forward, up = (as_vector(turn(matrix, np.array(way))) for way in (saved.forward, saved.up))
        pitch, yaw = orbit_of(along((0, 0, 0), forward, -1))
        level_right, level_up, _ = orbit_axes(pitch, yaw)
        roll = atan2(-dot(up, level_right), dot(up, level_up))
        camera.fix(position, (-pitch, yaw, roll))
        if saved.fov and not self._described.uses("fov"):
            camera.fov = min(max(saved.fov, MIN_FOV), MAX_FOV)
        if saved.height and not self._described.has("projection"):
            camera.ortho_height = max(saved.height * length(up), MIN_ORTHO_HEIGHT)
