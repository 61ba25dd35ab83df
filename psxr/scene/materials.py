"""A model's materials with a scene's changes applied: how each is textured, and its finish."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from typing import Any, NamedTuple

import numpy as np

from psxr.assets import Alpha, Material, Texture, Wrap
from psxr.assets.messages import blaming, unknown_name
from psxr.assets.opacity import choose_alpha
from psxr.assets.textures import TextureUse
from psxr.gpu.packets import Blend
from psxr.pipeline.surface import Finish, Lighting
from psxr.scene.library import Library
from psxr.scene.schema import Appearance, Flipbook, Object, Scene, Thing
from psxr.scene.schema.section import fields
from psxr.scene.schema.values import pair, rgb
from psxr.scene.screens import screen_texture

_WHITE = (255, 255, 255)


@dataclass(frozen=True)
class Texturing:
    """What decides a material's texels. Objects that agree on it share their geometry."""

    use: TextureUse
    wrap: tuple[Wrap, Wrap]
    tile: tuple[float, float]
    pages: tuple[int, int]  # A flipbook's columns and rows.
    scrolls: bool
    chrome: bool


class Coat(NamedTuple):
    """One material, as one thing wears it."""

    texturing: Texturing | None
    finish: Finish
    scroll: tuple[float, float] | None = None
    flipbook: Flipbook | None = None
    screen: str | None = None  # The camera whose picture it shows.


def coats_of(
    thing: Thing, materials: Sequence[Material], scene: Scene, library: Library
) -> list[Coat]:
    overrides = thing.materials if isinstance(thing, Object) else ()
    for i, override in enumerate(overrides):
        if not any(_matches(material.name, override.name) for material in materials):
            with blaming(f"material[{i}].name"):
                raise unknown_name("material", override.name, (each.name for each in materials))
    coats = []
    for material in materials:
        changes = [thing, *(each for each in overrides if _matches(material.name, each.name))]
        coats.append(_coat(thing, material, _merged(changes), scene, library))
    return coats


def _matches(name: str, pattern: str) -> bool:
    return name == pattern or fnmatchcase(name, pattern)


def _merged(changes: Sequence[Appearance]) -> dict[str, Any]:
    return {
        name: getattr(table, name)
        for table in changes
        for name in fields(Appearance)
        if table.has(name)
    }


def _coat(
    thing: Thing, material: Material, keys: dict[str, Any], scene: Scene, library: Library
) -> Coat:
    if screen := keys.get("screen"):
        picture = screen_texture(scene, screen, library)
        material = replace(material, texture=picture, color=_WHITE, alpha=Alpha.OPAQUE, lit=False)
    elif "texture" in keys:
        with blaming("texture"):
            texture = library.texture(keys["texture"], keys.get("palette", 0))
        material = _retextured(material, texture, library)
    alpha, blend = _blending(material, keys.get("blend"))
    tint = rgb(keys.get("color", _WHITE))
    red, green, blue = (
        (own * part + 127) // 255 for own, part in zip(material.color, tint, strict=True)
    )
    lighting = Lighting.FLAT if keys.get("shading") == "flat" else Lighting.SMOOTH
    if not isinstance(thing, Object):
        lighting = Lighting.CARD
    finish = Finish(
        color=(red, green, blue),
        emissive=rgb(keys.get("emissive", material.emissive)),
        lighting=lighting if keys.get("lit", material.lit) else Lighting.NONE,
        flat_packets=lighting is not Lighting.SMOOTH,
        blend=blend,
        double_sided=keys.get("double_sided", material.double_sided),
        chrome=keys.get("chrome", False),
        quick_fog=isinstance(thing, Object) and thing.quick_fog and blend is None and not screen,
        sort_bias=keys.get("sort_bias", 0),
    )
    if material.texture is None:
        return Coat(None, finish)

    texture = material.texture if screen else library.shared(material.texture, scene.textures)
    if blend not in (None, Blend.AVERAGE) and texture.tim is None and not screen:
        texture = library.once(("premultiplied", texture), lambda: _premultiplied(texture))
    fogged = scene.fog.mode == "advanced"
    use = TextureUse(
        texture,
        alpha=alpha,
        alpha_cutoff=material.alpha_cutoff,
        exact=bool(screen),
        masked=fogged and finish.quick_fog,
        stencil=fogged and blend is Blend.AVERAGE,
    )
    flipbook, scroll = keys.get("flipbook"), None if screen else keys.get("scroll")
    pages = (flipbook.columns, flipbook.rows) if flipbook else (1, 1)
    wrap = (Wrap.REPEAT, Wrap.REPEAT) if scroll or "tile" in keys else material.wrap
    texturing = Texturing(use, wrap, pair(keys.get("tile", 1)), pages, bool(scroll), finish.chrome)
    return Coat(texturing, finish, scroll, flipbook, screen)


def _retextured(material: Material, texture: Texture, library: Library) -> Material:
    alpha = library.once(("alpha", texture), lambda: choose_alpha(1, texture))
    # A plain colour stood in for the texture that the model lacked, and would now only stain it.
    color = material.color if material.texture else _WHITE
    keeps_blend = material.alpha is Alpha.BLEND and material.texture is None
    return replace(
        material, texture=texture, color=color, alpha=Alpha.BLEND if keeps_blend else alpha
    )


def _blending(material: Material, choice: str | None) -> tuple[Alpha, Blend | None]:
    if choice is None:
        return material.alpha, Blend.AVERAGE if material.alpha is Alpha.BLEND else None
    if choice in ("opaque", "cutout"):
        return Alpha(choice), None
    return Alpha.BLEND, Blend[choice.upper()]


def _premultiplied(texture: Texture) -> Texture:
    """A texel that is added has no alpha, so a soft edge must be a dark one."""
    rgba = texture.rgba.copy()
    rgba[..., :3] = rgba[..., :3] * rgba[..., 3:].astype(np.uint16) // 255
    return replace(texture, rgba=rgba)
