"""A colour over part of the frame at any opacity, which none of the GPU's blend modes gives."""

from psxr.camera.effects import Tint
from psxr.gpu import screen
from psxr.gpu.packets import Blend
from psxr.gpu.screen import Box, Ink
from psxr.scene.sheets import vram_pieces


def tint_commands(tint: Tint | None, area: Box) -> list[int]:
    """Draw the picture over itself as a dimmed texture, and then add the colour's share."""
    if tint is None or not (parts := round(tint.opacity * 128)):
        return []
    if parts == 128:
        return screen.rectangle(area, Ink(tint.color), area)
    kept = 2 * (128 - parts)
    # Dimming rounds down by half a level, on average, and so does the colour's 5-bit form.
    red, green, blue = (min(channel * parts // 128 + 7, 255) for channel in tint.color)
    words = []
    for box, source in vram_pieces(area):
        words += screen.sprite(box, source, Ink((kept, kept, kept)), area)
    return words + screen.rectangle(area, Ink((red, green, blue), Blend.ADD), area)
