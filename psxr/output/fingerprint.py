"""A short name for all that decides a scene's pictures.

It is taken from what was loaded and not from the files, so that paths, comments and line endings
do not count, and two machines agree.
"""

import hashlib
from collections.abc import Iterator, Mapping
from fractions import Fraction
from typing import Any

import numpy as np

from psxr.assets import Model, Texture
from psxr.jit.cache import _digest as source_digest
from psxr.scene.library import Library
from psxr.scene.schema import Scene, Section
from psxr.scene.schema.section import fields
from psxr.scene.stage import stage_of


def fingerprint(scene: Scene, scale: int | None) -> str:
    stage = stage_of(scene)
    parts = [
        (source_digest("renderer"), scale),
        [_settings(section, path, stage.library) for path, section in scene.walk()],
        (stage.textures.vram, stage.geometry, stage.vertices, stage.surfaces, stage.instances),
        [(prop.animator, prop.model.cameras) for prop in stage.props.values()],
    ]
    digest = hashlib.sha256()
    for piece in _pieces(parts):
        digest.update(piece)
    return digest.hexdigest()[:32]


def _settings(section: Section, path: str, library: Library) -> list[Any]:
    values: list[Any] = [path]
    for name, field in fields(type(section)).items():
        value = getattr(section, name)
        if Texture in field.expect.live_types and value is not None:
            values.append(library.texture(value).rgba)
        elif field.section is None and Model not in field.expect.live_types:
            values.append(value)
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
