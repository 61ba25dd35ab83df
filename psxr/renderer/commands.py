"""The GP0 commands that come before an ordering table."""

from psxr.assets.mesh import Color
from psxr.gpu import packets
from psxr.gpu.packets import command
from psxr.pipeline.view import Rectangle


def clear_frame(size: tuple[int, int], background: Color, dither: bool) -> list[int]:
    return [
        command(packets.DRAW_MODE, packets.DITHER * dither),
        command(packets.FILL, packets.color(*background)),
        packets.position(0, 0),
        packets.position(*size),
    ]


def enter_viewport(viewport: Rectangle, background: Color | None, set_mask: bool) -> list[int]:
    """Clip to a viewport and, given a background, paint it."""
    x, y, width, height = viewport
    words = [
        command(packets.AREA_TOP_LEFT, packets.area_corner(x, y)),
        command(packets.AREA_BOTTOM_RIGHT, packets.area_corner(x + width - 1, y + height - 1)),
    ]
    if background is not None:
        words += [
            command(packets.MASK_MODE, packets.SET_MASK * set_mask),
            command(packets.RECTANGLE, packets.color(*background)),
            packets.position(x, y),
            packets.position(width, height),
            command(packets.MASK_MODE, 0),
        ]
    return words
