"""The models and textures of one scene, each read once."""

import hashlib
import os
from collections.abc import Callable, Hashable
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from PIL import Image

from psxr import assets
from psxr.assets import Mesh, Model, Texture
from psxr.assets.files import Files
from psxr.assets.font import Font, builtin_font, user_font
from psxr.assets.messages import blaming
from psxr.assets.textures import read_texture, texture_from_image
from psxr.errors import Error
from psxr.scene.schema import Object, TextureSettings
from psxr.scene.schema.values import ImageSource

T = TypeVar("T")

_SHAPES: dict[str, Callable[[int], Mesh]] = {
    "plane": lambda _: assets.plane(),
    "box": lambda _: assets.box(),
    "sphere": lambda segments: assets.sphere(segments=segments),
    "cylinder": lambda segments: assets.cylinder(segments=segments),
}


class Library:
    """Finds files relative to a scene's, and remembers whatever was made from them."""

    def __init__(self, scene_file: Path | None) -> None:
        self._finder = Files(scene_file or Path("scene"))
        self._made: dict[Hashable, Any] = {}
        self.files: dict[Path, None] = dict.fromkeys([scene_file] if scene_file else [])

    def once(self, key: Hashable, make: Callable[[], T]) -> T:
        if key not in self._made:
            self._made[key] = make()
        made: T = self._made[key]
        return made

    def model(self, thing: Object) -> Model:
        source, shape, segments = thing.model, thing.shape or "", thing.segments
        if source is None:
            model = self.once((shape, segments), lambda: Model.from_mesh(_SHAPES[shape](segments)))
        elif isinstance(source, Mesh):
            model = self.once(source, lambda: Model.from_mesh(source))
        elif isinstance(source, Model):
            model = source
        else:
            with blaming("model"):
                model = self.read_model(source, thing.up)
        self.files.update(dict.fromkeys(model.files))
        with blaming("hide"):
            return self.once((model, thing.hide), lambda: model.without(thing.hide))

    def read_model(self, source: str | os.PathLike[str], up: str) -> Model:
        path = self._find(source)
        return self.once((path, up), lambda: assets.load_model(path, up=up))

    def texture(self, source: ImageSource, palette: int = 0) -> Texture:
        if isinstance(source, Texture):
            return source
        if isinstance(source, Image.Image | np.ndarray):
            return self.shared(texture_from_image(source), ())
        path = self._find(source)
        self.files[path] = None
        return self.once((path, palette), lambda: read_texture(path, path.name, palette))

    def font(self, source: str | os.PathLike[str] | None, size_px: int) -> Font:
        if source is None:
            return builtin_font(max(round(size_px / builtin_font().line_height), 1))
        path = self._find(source)
        self.files[path] = None
        return self.once(("font", path, size_px), lambda: user_font(path, size_px))

    def shared(self, texture: Texture, settings: tuple[TextureSettings, ...]) -> Texture:
        """One texture for all that have the same pixels, as the models of a kit do."""
        max_size, bits = texture.max_size, texture.bits
        for entry in settings:
            if entry.matches(texture.name):
                max_size, bits = entry.max_size or max_size, entry.bits or bits
        pixels = self.once(
            ("pixels", texture), lambda: hashlib.sha256(texture.rgba.tobytes()).digest()
        )
        key = pixels, texture.rgba.shape, id(texture.tim), max_size, bits
        return self.once(key, lambda: replace(texture, max_size=max_size, bits=bits))

    def _find(self, reference: str | os.PathLike[str]) -> Path:
        def search() -> Path:
            written = self._finder.model.parent / reference
            if os.path.isfile(written):  # noqa: PTH113 (Path's can raise)
                return written
            if (found := self._finder.find(os.fspath(reference))) is None:
                raise Error(f"{written}: no such file")
            return found

        return self.once(("path", os.fspath(reference)), search)
