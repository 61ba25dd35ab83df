"""One rendered picture, and what it took."""

import io
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from psxr.renderer.pixels import to_rgb, with_alpha


class Stats(NamedTuple):
    """Counts over all of a frame's cameras. A quad is one face, and so is a particle."""

    faces: int  # In the scene.
    culled: int  # With their whole object or cluster, by its bounding sphere.
    rejected: int  # One by one, for lying past an edge of the screen or in full fog.
    back_faces: int  # For facing away, or for covering no area.
    split: int  # Subdivided.
    cut: int  # Faces and pieces cut at the near plane or at the GPU's size limit.
    primitives: int  # Polygons and rectangles sent to the GPU.
    packets: int  # The same, with state commands.
    buckets: int  # Of the ordering table, that hold anything.
    arena_bytes: int

    @property
    def rejections(self) -> int:
        """All the faces that were not drawn."""
        return self.culled + self.rejected + self.back_faces


@dataclass(frozen=True, eq=False, repr=False)
class Frame:
    """A picture that stays valid while later ones are drawn. Its views are made on first use."""

    number: int
    pixels: NDArray[np.uint16]  # (height, width), as in VRAM
    coverage: NDArray[np.uint8] | None  # (height, width) alpha, if the background is transparent
    pixel_aspect: float
    stats: Stats
    _textures: NDArray[np.uint16]

    def __repr__(self) -> str:
        return f"<Frame {self.number}, {self.size[0]}x{self.size[1]}>"

    def _repr_png_(self) -> bytes:
        """Jupyter shows this, at twice the size."""
        file, (width, height) = io.BytesIO(), self.size
        shown = round(2 * width * self.pixel_aspect), 2 * height
        self.image.resize(shown, Image.Resampling.NEAREST).save(file, "PNG")
        return file.getvalue()

    @property
    def size(self) -> tuple[int, int]:
        """Width and height."""
        return self.pixels.shape[1], self.pixels.shape[0]

    @cached_property
    def rgb(self) -> NDArray[np.uint8]:
        """(height, width, 3) bytes. A 5-bit level c becomes c << 3 | c >> 2."""
        return to_rgb(self.pixels)

    @cached_property
    def array(self) -> NDArray[np.uint8]:
        """`rgb`, with a fourth channel of alpha when the background is transparent."""
        return self.rgb if self.coverage is None else with_alpha(self.rgb, self.coverage)

    @cached_property
    def image(self) -> Image.Image:
        """An RGB image, or RGBA when the background is transparent."""
        return Image.fromarray(self.array)

    @cached_property
    def vram(self) -> NDArray[np.uint16]:
        """All of VRAM, 1024 wide and 512 or 1024 high, with the picture at (0, 0)."""
        vram = self._textures.copy()
        vram[: self.size[1], : self.size[0]] = self.pixels
        return vram
