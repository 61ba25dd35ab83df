"""glTF's physically based materials, reduced to a colour and one texture."""

import math
from typing import NamedTuple
from urllib.parse import unquote

import numpy as np

from psxr.assets.color import as_color, bytes_from_linear
from psxr.assets.gltf import schema
from psxr.assets.gltf.document import Document, pick
from psxr.assets.mesh import Alpha, Material
from psxr.assets.messages import blaming
from psxr.assets.opacity import choose_alpha
from psxr.assets.space import Floats, sin_cos
from psxr.assets.texture import Texture, Wrap

_WRAPS = {33071: Wrap.CLAMP, 33648: Wrap.MIRROR}
_BLACK = 0.01  # A base colour this dark hides its texture.
_UNSEEN = 0.02  # Faces this faint, such as collision shapes, are left out.


class Surface(NamedTuple):
    """A material, and how its faces get their UVs."""

    material: Material
    uv_set: int
    transform: schema.TextureTransform
    visible: bool

    def map_uvs(self, uvs: Floats) -> Floats:
        """Scale, rotate and then shift."""
        if self.transform == schema.TextureTransform():
            return uvs
        u, v = (uvs * self.transform.scale).T
        sin, cos = sin_cos(self.transform.rotation / math.tau)
        mapped: Floats = np.stack([cos * u + sin * v, cos * v - sin * u], axis=1)
        return mapped + self.transform.offset


class Surfaces:
    """Reads each material, and each image, when it is first used."""

    def __init__(self, document: Document) -> None:
        self._document = document
        self._surfaces: dict[int | None, Surface] = {}
        self._images: dict[int, Texture | None] = {}

    def __getitem__(self, index: int | None) -> Surface:
        if index not in self._surfaces:
            materials = self._document.root.materials
            source = schema.Material() if index is None else pick(materials, index, "material")
            with blaming(f"material {index}"):
                self._surfaces[index] = self._convert(source)
        return self._surfaces[index]

    def _convert(self, source: schema.Material) -> Surface:
        base = source.extensions.diffuse or source.base
        use, color, opacity = base.texture, np.array(base.factor[:3]), base.factor[3]
        emissive = (
            np.array(source.emissive_factor, float) * source.extensions.glow.emissive_strength
        )
        emissive /= max(emissive.max(), 1)  # Keep the hue of what is too bright to show.
        lit = source.extensions.unlit is None
        if source.emissive_texture:
            if lit and emissive.any() and (use is None or color.max() < _BLACK):
                use, color, lit = source.emissive_texture, emissive, False
            emissive = np.zeros(3)  # Without its texture, the factor would light every texel.
        texture, wrap = self._texture(use) if use else (None, (Wrap.REPEAT, Wrap.REPEAT))

        alpha, cutoff, visible = Alpha.OPAQUE, Material.alpha_cutoff, True
        if source.extensions.glass.transmission_factor >= 0.5:
            alpha = Alpha.BLEND
        elif source.alpha_mode == "BLEND":
            alpha, visible = choose_alpha(opacity, texture), opacity >= _UNSEEN
        elif source.alpha_mode == "MASK":
            visible = opacity >= source.alpha_cutoff
            if texture and visible and source.alpha_cutoff > 0:
                alpha, cutoff = Alpha.CUTOUT, math.ceil(255 * (source.alpha_cutoff / opacity))

        material = Material(
            source.name or "",
            as_color(bytes_from_linear(color)),
            texture,
            wrap,
            alpha,
            cutoff,
            source.double_sided,
            lit,
            as_color(bytes_from_linear(emissive)),
        )
        use = use or schema.TextureUse(0)
        transform = use.extensions.transform
        uv_set = use.tex_coord if transform.tex_coord is None else transform.tex_coord
        return Surface(material, uv_set, transform, visible)

    def _texture(self, use: schema.TextureUse) -> tuple[Texture | None, tuple[Wrap, Wrap]]:
        root = self._document.root
        texture = pick(root.textures, use.index, "texture")
        sampler = schema.Sampler()
        if texture.sampler is not None:
            sampler = pick(root.samplers, texture.sampler, "sampler")
        wrap = _WRAPS.get(sampler.wrap_s, Wrap.REPEAT), _WRAPS.get(sampler.wrap_t, Wrap.REPEAT)
        for choice in (texture, texture.extensions.webp, texture.extensions.avif):
            if choice.source is not None:
                if choice.source not in self._images:
                    self._images[choice.source] = self._image(choice.source)
                return self._images[choice.source], wrap
        return None, wrap

    def _image(self, index: int) -> Texture | None:
        document = self._document
        image = pick(document.root.images, index, "image")
        name = image.name or f"image {index}"
        if image.buffer_view is not None:
            data = document.view(image.buffer_view)
            document.spend(len(data) // 4)
            return document.files.texture(bytes(data), name)
        if image.uri and not image.uri.startswith("data:"):
            name = unquote(image.uri)
        return document.files.texture(document.locate(image.uri) if image.uri else None, name)
