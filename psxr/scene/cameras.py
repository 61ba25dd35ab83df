"""A scene's cameras at a moment."""

import functools
from fractions import Fraction
from typing import NamedTuple

from psxr.camera import Camera
from psxr.pipeline.view import Rectangle
from psxr.scene.framing import Lens, Station, solve_station
from psxr.scene.schema import Scene, SceneCamera, Thing
from psxr.scene.schema.values import Triple
from psxr.scene.stage import Stage
from psxr.scene.timeline import position_at, value_at

FRAMING_ORBIT = (20.0, 30.0)

_PITCH_LIMIT = 37.8


class Shot(NamedTuple):
    camera: Camera
    viewport: Rectangle


def shots_at(stage: Stage, time: Fraction, camera: Camera | None = None) -> list[Shot]:
    """What is drawn, in order: the first camera without a viewport, then all that have one.

    A `camera` stands in for them all.
    """
    scene = stage.scene
    whole = (0, 0, *scene.size)
    if camera is not None:
        if isinstance(thing := camera.target, Thing):
            camera = camera.copy()
            camera.target = position_at(thing, time)
        return [Shot(camera, whole)]
    described = scene.cameras or (_automatic(),)
    main = [each for each in described if each.viewport is None][:1]
    return [
        Shot(camera_at(stage, each, time), each.viewport or whole)
        for each in main + [each for each in described if each.viewport]
    ]


def camera_at(stage: Stage, described: SceneCamera, time: Fraction) -> Camera:
    """The `Camera` that a scene's table amounts to at a moment."""
    scene = stage.scene

    def value(name: str) -> Triple | None:
        return point_at(scene, value_at(described, name, time), time)

    camera = Camera(fov=min(max(value_at(described, "fov", time), 1), 179))
    position = value("position")
    if position is None and described.uses("rotation"):
        position = (0, 0, 0)
    if position is not None:
        camera.position, camera.angles = position, value("rotation") or (0, 0, 0)
        if (aim := value("look_at")) is not None:
            camera.look_at(aim)
    else:
        target = value("target" if described.follows else "look_at")
        distance = value_at(described, "distance", time)
        orbit = value_at(described, "orbit", time) or (
            FRAMING_ORBIT if distance is None else (0, 0)
        )
        if target is None or distance is None:
            station = _station(stage, described)
            target, distance = (
                target or station.target,
                station.distance if distance is None else distance,
            )
        camera.orbit = orbit[0], (orbit[1] + (described.orbit_speed or 0) * float(time)) % 360
        camera.follow(target, max(distance, 0), value_at(described, "offset", time) or (0, 0))
    if described.projection == "orthographic":
        height = value_at(described, "height", time) or _station(stage, described).height
        camera.ortho_height = max(height, 0.01)
    if described.mode == "free_look":
        camera.free_look()
    elif not described.follows:
        camera.clear_follow()
    return camera


def point_at(scene: Scene, point: Triple | str | None, time: Fraction) -> Triple | None:
    """A point as it is, and a name as the origin of that object."""
    return position_at(scene[point], time) if isinstance(point, str) else point


@functools.cache
def _automatic() -> SceneCamera:
    return SceneCamera(fov=40)


def _station(stage: Stage, described: SceneCamera) -> Station:
    scene, start = stage.scene, Fraction(0)
    width, height = described.viewport[2:] if described.viewport else scene.size
    pitch, yaw = value_at(described, "orbit", start) or FRAMING_ORBIT
    turns = described.orbit_speed or any(key.has("orbit") for key in described.keys)
    aim = value_at(described, "target" if described.follows else "look_at", start)
    question = (
        Lens(value_at(described, "fov", start), width * scene.pixel_aspect / height),
        min(max(pitch, -_PITCH_LIMIT), _PITCH_LIMIT),
        None if turns else yaw,
        point_at(scene, aim, start),
    )
    if question not in stage.stations:
        stage.stations[question] = solve_station(stage.outline, *question)
    return stage.stations[question]
