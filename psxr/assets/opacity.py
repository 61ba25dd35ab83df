"""Choosing among the console's three ways to treat alpha."""

import weakref

from psxr.assets.mesh import Alpha
from psxr.assets.texture import Texture

_NEARLY_SOLID = 0.9  # The console's only blend is half and half, which is further off than solid.

# Hundreds of materials may share one large image.
_judged: weakref.WeakKeyDictionary[Texture, Alpha] = weakref.WeakKeyDictionary()


def choose_alpha(opacity: float, texture: Texture | None) -> Alpha:
    """The nearest mode to true blending by `opacity` times the texture's alpha."""
    if opacity < _NEARLY_SOLID:
        return Alpha.BLEND
    if texture is None:
        return Alpha.OPAQUE
    if texture not in _judged:
        _judged[texture] = _alpha_of(texture)
    return _judged[texture]


def _alpha_of(texture: Texture) -> Alpha:
    from psxr.assets.textures import is_cutout

    if texture.rgba[..., 3].min() >= _NEARLY_SOLID * 255:
        return Alpha.OPAQUE
    return Alpha.CUTOUT if is_cutout(texture) else Alpha.BLEND
