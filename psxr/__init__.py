"""A PlayStation 1 style software 3D renderer.

Names are imported on first use, so that commands which draw nothing never wait for numba.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from psxr import gte as gte
    from psxr.assets import Material as Material
    from psxr.assets import load_model as load_model
    from psxr.assets import mesh_from_arrays as mesh_from_arrays
    from psxr.camera import Camera as Camera
    from psxr.camera import CameraMode as CameraMode
    from psxr.errors import Error as Error
    from psxr.gpu import Gpu as Gpu
    from psxr.output import save as save
    from psxr.output.notebook import animate as animate
    from psxr.output.sheet import Sheet as Sheet
    from psxr.output.sheet import save_sheet as save_sheet
    from psxr.renderer import Frame as Frame
    from psxr.renderer import FrameClock as FrameClock
    from psxr.renderer import Renderer as Renderer
    from psxr.scene.loader import load as load
    from psxr.scene.schema import *  # noqa: F403
    from psxr.viewer import Viewer as Viewer
    from psxr.viewer import view as view

_HOMES = {
    "errors": ["Error"],
    "gpu": ["Gpu"],
    "camera": ["Camera", "CameraMode"],
    "assets": ["Material", "load_model", "mesh_from_arrays"],
    "scene.loader": ["load"],
    "scene.schema": [
        *("Ambient", "Billboard", "Emitter", "Flipbook", "Fog", "Light", "Look"),
        *("MaterialOverride", "Object", "Play", "Repeat", "Scene", "SceneCamera", "Sky"),
        *("Line", "Rectangle", "Sprite", "Text", "TextureSettings", "Upload"),
    ],
    "renderer": ["Frame", "FrameClock", "Renderer"],
    "output": ["save"],
    "output.notebook": ["animate"],
    "output.sheet": ["Sheet", "save_sheet"],
    "viewer": ["Viewer", "view"],
}
_HOME_OF = {name: home for home, names in _HOMES.items() for name in names}


def __getattr__(name: str) -> Any:
    if name == "gte":
        return importlib.import_module("psxr.gte")
    if name not in _HOME_OF:
        raise AttributeError(f"module 'psxr' has no attribute {name!r}")
    globals()[name] = getattr(importlib.import_module(f"psxr.{_HOME_OF[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return ["gte", *_HOME_OF]
