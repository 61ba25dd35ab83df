"""Enlargement by whole pixels, which also gives non-square pixels their shape."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

MAX_SCALE = 16


def widened(picture: NDArray[Any], pixel_aspect: float, scale: int | None) -> NDArray[Any]:
    """Repeat the columns of a picture whose rows will each be shown `scale` times."""
    if scale is None:
        return picture
    width = picture.shape[1]
    shown = max(round(width * scale * pixel_aspect), 1)
    columns: NDArray[np.int64] = (2 * np.arange(shown) + 1) * width // (2 * shown)
    return np.take(picture, columns, axis=1)
