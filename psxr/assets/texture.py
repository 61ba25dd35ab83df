"""A texture as it was loaded, before it is shrunk, reduced or placed in VRAM."""

import enum
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from psxr.assets.textures.tim import Tim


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
    max_size: int | None = None  # The most texels that a side may have in VRAM.
    bits: int | None = None  # 4, 8 or 16 a texel in VRAM. None chooses by the number of colours.
    tim: "Tim | None" = None  # The TIM that it was read from, with its STP bits and position.
    tim_palette: int = 0  # Which of that TIM's palettes `rgba` shows.
