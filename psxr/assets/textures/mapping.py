"""How a material's faces use its texture: inside one tile, or repeating."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from psxr.assets.mesh import Alpha, Material
from psxr.assets.texture import Wrap
from psxr.assets.textures.use import Extension, Mapping, TextureUse

Floats = NDArray[np.float64]

_SLIVER = 1 / 128  # Of a tile. A face that overshoots by less was not meant to repeat.
_MAX_TILES = 1e6
_SHORT_OF_WRAPPING = 1 - 1 / 1024


def map_faces(material: Material, corner_uvs: NDArray[np.floating]) -> list[Mapping]:
    """Share out faces, given as (faces, 4, 2) UVs, among the uses of the material's texture.

    A triangle's fourth corner repeats its third. A material with no texture has no mappings.
    """
    if material.texture is None or not len(corner_uvs):
        return []
    use = TextureUse(material.texture, alpha=material.alpha)
    if material.alpha is Alpha.CUTOUT:
        use = replace(use, alpha_cutoff=material.alpha_cutoff)
    axes = [_Axis(corner_uvs[..., axis], wrap) for axis, wrap in enumerate(material.wrap)]
    crosses = axes[0].crosses | axes[1].crosses
    if 2 * np.count_nonzero(crosses) > len(crosses):
        crosses[:] = True  # A second copy for the rest would not earn its VRAM.

    mappings = []
    if len(faces := np.flatnonzero(~crosses)):
        mappings.append(Mapping(faces, _corners([axis.folded(faces) for axis in axes]), use))
    if len(faces := np.flatnonzero(crosses)):
        repeats = any(axis.wrap is not Wrap.CLAMP and axis.crosses.any() for axis in axes)
        (u, along_u), (v, along_v) = (
            axis.extended(faces, pixels, repeats)
            for axis, pixels in zip(axes, use.size, strict=True)
        )
        use = replace(use, repeats=repeats, extensions=(along_u, along_v))
        mappings.append(Mapping(faces, _corners([u, v]), use))
    return mappings


def _corners(axes: list[Floats]) -> Floats:
    return np.stack(axes).T


class _Axis:
    """The u or the v of all faces, as (4, faces), which is the quick way round to reduce."""

    def __init__(self, corners: NDArray[np.floating], wrap: Wrap) -> None:
        self.wrap = wrap
        self.values: Floats = np.array(corners.T, np.float64, order="C")
        self.values[np.isnan(self.values)] = 0
        self.values.clip(-_MAX_TILES, _MAX_TILES, out=self.values)
        low, high = self.values.min(axis=0), self.values.max(axis=0)
        # A swatch on the far edge of the image means the last pixel, not the next tile's first.
        self.tiles: Floats = np.where((low >= 0) & (high <= 1), 0, np.floor((low + high) / 2))
        self.crosses: NDArray[np.bool_]
        self.crosses = (low < self.tiles - _SLIVER) | (high > self.tiles + 1 + _SLIVER)
        if wrap is Wrap.CLAMP:
            self.crosses = (low < -_SLIVER) & (high > _SLIVER)
            self.crosses |= (low < 1 - _SLIVER) & (high > 1 + _SLIVER)

    def folded(self, faces: NDArray[np.intp]) -> Floats:
        """The coordinates of faces that stay in one tile, moved to the first tile."""
        values, tiles = self.values.take(faces, axis=1), self.tiles[faces]
        if self.wrap is not Wrap.CLAMP:
            values -= tiles
        if self.wrap is Wrap.MIRROR:
            values = np.where(tiles % 2 == 1, 1 - values, values)
        return values.clip(0, 1)

    def extended(
        self, faces: NDArray[np.intp], pixels: int, repeats: bool
    ) -> tuple[Floats, Extension]:
        """Coordinates on an image that is extended so that it only ever has to repeat."""
        values, crosses = self.values.take(faces, axis=1), self.crosses[faces]
        if repeats and self.wrap is Wrap.REPEAT:
            return values - np.floor(values.min(axis=0)), Extension()
        if self.wrap is Wrap.MIRROR and crosses.any():
            return values / 2 - np.floor(values.min(axis=0) / 2), Extension(mirrored=True)

        values = np.where(crosses, values, self.folded(faces))
        extension = Extension(
            before=int(np.ceil(-values.min(initial=0) * pixels)),
            after=int(np.ceil((values.max(initial=1) - 1) * pixels)),
        )
        values = (values * pixels + extension.before) / extension.length(pixels)
        return values.clip(0, _SHORT_OF_WRAPPING if repeats else 1), extension
