"""The automatic scene for a bare model: centred, scaled, lit, and turning once."""

from pathlib import Path
from typing import Any

import numpy as np

from psxr.assets import Mesh, Model
from psxr.assets.messages import blaming
from psxr.assets.space import dot
from psxr.camera.framing import DEFAULT_ORBIT
from psxr.scene.library import Library
from psxr.scene.schema import Object, Scene

_LONGEST_SIDE = 3
_ONE_WAY = 0.3  # A closed surface faces all ways equally, and a flat one has 1.
_SHOWY_CLIPS = ("walk", "run", "idle")


def turntable_table(path: Path) -> dict[str, Any]:
    """The scene as if it had been read from a file, so that any key can be overridden."""
    return {
        "ambient": {"color": "#808080"},
        "light": [
            {"direction": [0.5, -0.6, -0.62], "intensity": 0.55, "with_camera": True},
            {"direction": [-0.85, 0.1, -0.3], "intensity": 0.15, "with_camera": True},
        ],
        "object": [{"model": path.name, "fit": _LONGEST_SIDE, "in_place": True}],
        "camera": [{"fov": 30}],
    }


def finish_turntable(scene: Scene, path: Path, library: Library) -> None:
    """Choose what depends on the model and the overrides, so that the end meets the start."""
    if scene.profile != "console" and not scene.look.has("depth"):
        scene.look.depth = "buffer"
    for thing in scene.objects[:1]:
        library.read_model(path.name, thing.up)  # Its errors name the file already.
        with blaming(path):
            model = library.model(thing)
        if thing.double_sided is None and _is_a_sheet(model.mesh):
            thing.double_sided = True
        if model.clips and not thing.plays:
            _loop_a_clip(scene, thing, model)
    for camera in scene.cameras:
        if camera.follows and not camera.uses("orbit"):
            camera.orbit = DEFAULT_ORBIT
        if camera.follows and camera.orbit_speed is None:
            camera.orbit_speed = 360 / float(scene.time_of(scene.frame_count))


def _is_a_sheet(mesh: Mesh) -> bool:
    """Do its faces mostly look one way, other than up? It would vanish for part of the turn."""
    a, b, c, d = mesh.faces.T
    points = mesh.positions
    areas = np.cross(points[b] - points[c], points[np.where(d < 0, c, d)] - points[a])
    net = areas.sum(axis=0)
    net[1] = min(net[1], 0)
    return bool(np.sqrt(dot(net, net)) > _ONE_WAY * np.sqrt(dot(areas, areas)).sum())


def _loop_a_clip(scene: Scene, thing: Object, model: Model) -> None:
    if thing.clip is None:
        moving = sorted((name for name, clip in model.clips.items() if clip.seconds), key=len)
        showy = (name for word in _SHOWY_CLIPS for name in moving if word in name.casefold())
        thing.clip = next(showy, next((name for name in model.clips if name in moving), None))
    if thing.clip is None or thing.clip not in model.clips or thing.has("clip_speed"):
        return
    if seconds := model.clips[thing.clip].seconds:
        if not scene.has("seconds"):
            scene.seconds = max(scene.seconds, min(seconds, 60))
        length = float(scene.time_of(scene.frame_count))
        if loops := round(length / seconds):
            thing.clip_speed = loops * seconds / length
