"""The camera: where it stands, how it follows, its effects, its framing and its moves."""

from psxr.camera.camera import Camera, CameraMode
from psxr.camera.effects import Effects
from psxr.camera.framing import Framing
from psxr.camera.shots import Move, Stop
from psxr.camera.sight import Ray, Sight
from psxr.camera.station import Station
from psxr.camera.units import MAX_FOV, MAX_METRES, MIN_FOV
from psxr.camera.view import View

__all__ = [
    "MAX_FOV",
    "MAX_METRES",
    "MIN_FOV",
    "Camera",
    "CameraMode",
    "Effects",
    "Framing",
    "Move",
    "Ray",
    "Sight",
    "Station",
    "Stop",
    "View",
]
