"""The sixteen layers, numbered from 1. A mask has bit N - 1 for layer N."""

import re
from typing import Any

import numpy as np

from psxr.errors import Error

LAYERS = 16
ALL_LAYERS = (1 << LAYERS) - 1
LAYER_CHOICES = (
    f'a mask, a list such as [1, 2, 5] or a range such as "3-8", of layers 1 to {LAYERS}'
)


def layer_mask(name: str, layers: Any) -> int:
    """Return the mask for a mask, a list, a `range`, or text such as "3-8"."""
    if isinstance(layers, int | np.integer) and 0 <= layers <= ALL_LAYERS:
        return int(layers)
    numbers = layers
    if isinstance(layers, str) and (ends := re.fullmatch(r" *(\d\d?) *- *(\d\d?) *", layers)):
        numbers = range(int(ends[1]), int(ends[2]) + 1) or None
    if isinstance(numbers, list | tuple | set | range) and all(
        isinstance(layer, int | np.integer) and 1 <= layer <= LAYERS for layer in numbers
    ):
        return sum({1 << int(layer) - 1 for layer in numbers})
    raise Error(f"camera: {name} must be {LAYER_CHOICES}, not {layers!r}")
