"""A short name for all that decides a scene's pictures.

It is taken from what was loaded and not from the files, so that paths, comments and line endings
do not count, and two machines agree.
"""

import hashlib
import os
from collections.abc import Iterator, Mapping
from fractions import Fraction
from pathlib import PureWindowsPath
from typing import Any

import numpy as np
from PIL import Image

from psxr.assets import Model
from psxr.jit.cache import source_digest
from psxr.scene.schema import Scene, Section
from psxr.scene.schema.section import fields
from psxr.scene.stage import stage_of


def fingerprint(scene: Scene, scale: int | None) -> str:
    stage = stage_of(scene)
    parts = [
        (source_digest("renderer"), scale),
        [(path, _settings(section)) for path, section in scene.walk()],
        (stage.textures.vram, stage.geometry, stage.vertices, stage.surfaces, stage.instances),
        [(prop.animator, prop.model.cameras) for prop in stage.props.values()],
    ]
    digest = hashlib.sha256()
    for piece in _pieces(parts):
        digest.update(piece)
    return digest.hexdigest()[:32]


def _settings(section: Section) -> list[Any]:
    """A table's own values. What its models and images hold is counted with the stage."""
    values: list[Any] = []
    for name, field in fields(type(section)).items():
        value, sources = getattr(section, name), field.expect.live_types
        if field.section or Model in sources:
            continue
        if os.PathLike in sources and isinstance(value, str | os.PathLike):
            value = PureWindowsPath(value).name
        values.append(value.tobytes() if isinstance(value, Image.Image) else value)
    return values


def _pieces(value: Any) -> Iterator[bytes]:
    if isinstance(value, np.ndarray):
        # Field by field, since the padding between them can hold anything.
        if value.dtype.names:
            yield from _pieces([value[name] for name in value.dtype.names])
        else:
            yield from (repr(value.shape).encode(), value.tobytes())
    elif isinstance(value, int | float | Fraction | np.number):
        yield repr(float(value)).encode() + b","
    elif isinstance(value, list | tuple):
        yield b"("
        for item in value:
            yield from _pieces(item)
        yield b")"
    elif isinstance(value, Mapping):
        yield from _pieces(list(value.items()))
    elif hasattr(value, "__dict__") and not isinstance(value, str):
        yield from _pieces(vars(value))
    else:
        yield repr(value).encode()
