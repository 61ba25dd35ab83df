"""The textures that cameras draw into, and who shows them."""

from collections.abc import Iterator

import numpy as np

from psxr.assets import Texture
from psxr.assets.textures import PackedTextures
from psxr.scene.library import Library
from psxr.scene.schema import Scene


def screen_texture(scene: Scene, name: str, library: Library) -> Texture:
    """A black stand-in for a camera's picture, which keeps its room in VRAM."""
    width, height = scene.find_camera(name).picture or (1, 1)
    return library.once(
        ("screen", name, width, height),
        lambda: Texture(
            f"camera {name}", np.full((height, width, 4), (0, 0, 0, 255), np.uint8), bits=16
        ),
    )


def screen_corners(texture: Texture, textures: PackedTextures) -> Iterator[tuple[int, int]]:
    """Where in VRAM each copy of a picture lies."""
    for use, placement in textures.placements.items():
        if use.texture is texture:
            level = placement.levels[0]
            page_y = (level.page >> 4 & 1) << 8 | (level.page >> 11 & 1) << 9
            yield (level.page & 15) * 64 + level.u, page_y + level.v
