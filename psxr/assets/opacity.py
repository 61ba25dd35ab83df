"""Choosing among the console's three ways to treat alpha."""

import functools

from psxr.assets.mesh import Alpha
from psxr.assets.texture import Texture

_NEARLY_SOLID = 0.9  # The console's only blend is half and half, which is further off than solid.


def choose_alpha(opacity: float, texture: Texture | None) -> Alpha:
    """The nearest mode to true blending by `opacity` times the texture's alpha."""
    if opacity < _NEARLY_SOLID:
        return Alpha.BLEND
    return Alpha.OPAQUE if texture is None else _alpha_of(texture)


@functools.lru_cache(maxsize=1)  # Materials that share an atlas come one after another.
def _alpha_of(texture: Texture) -> Alpha:
    from psxr.assets.textures import is_cutout

    if texture.rgba[..., 3].min() >= _NEARLY_SOLID * 255:
        return Alpha.OPAQUE
    return Alpha.CUTOUT if is_cutout(texture) else Alpha.BLEND
