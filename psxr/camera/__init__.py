"""The camera: where it stands, where it looks, and how it follows."""

from psxr.camera.camera import Camera, CameraMode
from psxr.camera.units import MAX_FOV, MAX_METRES, MIN_FOV
from psxr.camera.view import View

__all__ = ["MAX_FOV", "MAX_METRES", "MIN_FOV", "Camera", "CameraMode", "View"]
