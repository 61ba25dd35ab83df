"""The keys that change how faces look. Those left unset keep the model's own."""

from fnmatch import fnmatchcase
from pathlib import PureWindowsPath
from typing import Annotated, Literal

from psxr.scene.schema.section import BadValue, Expect, Section
from psxr.scene.schema.values import Color, ImageSource, Length, Pair, Size2, between, whole


class Flipbook(Section):
    """A texture that is a grid of pictures, shown in reading order."""

    columns: Annotated[int, whole(1, 64)] = 1
    rows: Annotated[int, whole(1, 64)] = 1
    count: Annotated[int, whole(1, 4096)] | None = None  # If the last row is not full.
    fps: Annotated[float, between(0, 1000)] = 10

    @property
    def pages(self) -> int:
        return self.count or self.columns * self.rows

    def check(self) -> None:
        if self.pages > self.columns * self.rows:
            raise BadValue("count", f"is more than the {self.columns * self.rows} in the grid")


class Appearance(Section):
    """Material keys, shared by objects, their single materials, billboards and particles."""

    texture: ImageSource | None = None
    screen: str | None = None  # A camera whose picture is the texture.
    palette: Annotated[int, whole(0, 511)] | None = None  # Which of a TIM's.
    color: Color | None = None  # Multiplies the model's own.
    emissive: Color | None = None
    lit: bool | None = None
    shading: Literal["smooth", "flat"] | None = None
    blend: Literal["opaque", "cutout", "average", "add", "subtract", "add_quarter"] | None = None
    double_sided: bool | None = None
    tile: Size2 | None = None  # Multiplies UVs, so that the texture repeats this often.
    scroll: Pair | None = None  # Whole textures a second, right and down.
    flipbook: Flipbook | None = None
    chrome: bool | None = None
    sort_bias: Length | None = None  # Sort as if this much farther away.

    def check(self) -> None:
        clashing = [name for name in ("chrome", "flipbook", "scroll") if getattr(self, name)]
        if len(clashing) > 1:
            raise BadValue(clashing[1], f"cannot be used together with {clashing[0]}")
        for name in filter(self.has, ("texture", "tile", "scroll") if self.screen else ()):
            raise BadValue(name, "cannot be used together with screen")


class MaterialOverride(Appearance):
    """Changes to those of a model's materials whose names match."""

    name: Annotated[str, Expect("a material's name, or a pattern such as Glass*")]


class TextureSettings(Section):
    """How the textures whose file names match are kept in VRAM."""

    name: Annotated[str, Expect("a texture's name, or a pattern such as *.png")]
    max_size: Annotated[int, whole(1, 256)] | None = None
    bits: Literal[4, 8, 16] | None = None

    def matches(self, texture_name: str) -> bool:
        file_name = PureWindowsPath(texture_name).name
        return self.name == texture_name or fnmatchcase(file_name.casefold(), self.name.casefold())
