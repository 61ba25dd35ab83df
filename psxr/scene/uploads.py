"""Pixels that a scene puts into VRAM itself."""

import numpy as np
from numpy.typing import NDArray

from psxr.assets.messages import blaming
from psxr.assets.textures import words
from psxr.gpu.packets import VRAM_ROWS, VRAM_WIDTH
from psxr.scene.library import Library
from psxr.scene.schema import BadValue, Upload


def upload_pixels(upload: Upload, library: Library) -> NDArray[np.uint16]:
    source = upload.image
    if isinstance(source, np.ndarray) and source.dtype == np.uint16 and source.ndim == 2:
        pixels = source.copy()
    else:
        with blaming("image"):
            texture = library.texture(source)
        rgba = texture.rgba
        solid = np.where(rgba[..., 3] < 128, words.HOLE, words.solid(rgba[..., :3] >> 3))
        pixels = texture.tim.image.words if texture.tim else solid.astype(np.uint16)
    (x, y), (height, width) = upload.position, pixels.shape
    if not (0 < width <= VRAM_WIDTH - x and 0 < height <= VRAM_ROWS - y):
        raise BadValue(
            "position", f"{width}x{height} pixels there do not fit in {VRAM_WIDTH}x{VRAM_ROWS}"
        )
    return pixels
