"""Geometry and materials, as every reader delivers them and the pipeline takes them."""

import enum
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from psxr.assets.texture import Texture, Wrap

NO_CORNER = -1

Color = tuple[int, int, int]


class Alpha(enum.Enum):
    """What a material does with its texture's alpha."""

    OPAQUE = "opaque"  # Ignores it.
    CUTOUT = "cutout"  # Texels below the cutoff are holes.
    BLEND = "blend"  # Half and half with what is behind; nearly clear texels are holes.


@dataclass(frozen=True)
class Material:
    """How faces look. Colours are sRGB, 0 to 255."""

    name: str = ""
    color: Color = (255, 255, 255)  # Multiplies the texture and the vertex colours.
    texture: Texture | None = None
    wrap: tuple[Wrap, Wrap] = (Wrap.REPEAT, Wrap.REPEAT)
    alpha: Alpha = Alpha.OPAQUE
    alpha_cutoff: int = 128
    double_sided: bool = False
    lit: bool = True
    emissive: Color = (0, 0, 0)  # Light that a lit face has even in the dark.


@dataclass(frozen=True, eq=False)
class Mesh:
    """Triangles and quads in the file's own units, right-handed with +Y up.

    A face's corners are in the console's Z order, A B / C D: the triangles ABC and CBD, each
    anticlockwise seen from the front. A triangle has NO_CORNER for D.
    """

    positions: NDArray[np.float64]  # (vertices, 3), finite
    normals: NDArray[np.float32]  # (vertices, 3), unit length
    uvs: NDArray[np.float32]  # (vertices, 2); (0, 0) is the image's top left, (1, 1) bottom right
    colors: NDArray[np.uint8]  # (vertices, 3), white where the file has none
    faces: NDArray[np.int32]  # (faces, 4)
    face_materials: NDArray[np.int32]  # (faces,) indices into `materials`
    materials: tuple[Material, ...]

    @property
    def triangles(self) -> int:
        """How many triangles there are, counting a quad as two."""
        return len(self.faces) + int(np.count_nonzero(self.faces[:, 3] != NO_CORNER))
