"""What the renderer needs from a camera."""

from typing import NamedTuple

import numpy as np

from psxr import fixed
from psxr.camera.state import load
from psxr.fixed import Matrix, Vector
from psxr.jit import kernel


class View(NamedTuple):
    """A camera in the console's view space: +X right, +Y down, +Z into the screen."""

    rotation: Matrix  # view_from_world, in 4.12
    position: Vector  # in the world, in 20.12
    h: int  # from the eye to the screen, in pixels
    ortho_scale_q16: int  # pixels a metre, or 0 for perspective


@kernel
def axes_q30(state: np.void) -> Matrix:
    """Return the camera's right, up and backward directions in the world."""
    pitch, yaw, roll = load(state["angles"])
    return fixed.transpose(fixed.rotation_q30(pitch, yaw, roll))


@kernel
def view_fields(state: np.void, height_px: int) -> tuple[Matrix, Vector, int, int]:
    """Return the fields of a `View`. This is the one place where Y up becomes Y down."""
    right, up, back = axes_q30(state)
    rotation = (fixed.scale(right, 1, 18), fixed.scale(up, -1, 18), fixed.scale(back, -1, 18))
    half_fov: int = state["fov"] >> 1
    twice_h = height_px * fixed.cos_q30(half_fov) // fixed.sin_q30(half_fov)
    shown_q12: int = state["ortho_height"]
    scale_q16 = max((height_px << 28) // shown_q12, 1) if shown_q12 else 0
    return rotation, load(state["position"]), max((twice_h + 1) >> 1, 1), scale_q16
