"""A texture as it was loaded, before it is shrunk, reduced or placed in VRAM."""

import enum
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


class Wrap(enum.Enum):
    """What lies past a texture's edge."""

    REPEAT = "repeat"
    MIRROR = "mirror"
    CLAMP = "clamp"


@dataclass(frozen=True, eq=False)
class Texture:
    """An image at its original size."""

    name: str  # For messages only: two files can share a name.
    rgba: NDArray[np.uint8]  # (height, width, 4), sRGB
