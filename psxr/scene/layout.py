"""Where the frame buffers lie in VRAM."""

from psxr.gpu.packets import VRAM_ROWS, VRAM_WIDTH
from psxr.gpu.screen import Box
from psxr.scene.schema import BadValue, Scene


def frame_buffers(scene: Scene) -> list[Box]:
    """The picture at (0, 0) and, on the console, the one that is shown while it is drawn."""
    width, height = scene.size
    stride = _filled(width)
    if scene.profile != "console":
        return [(0, 0, stride, height)]
    if 2 * height <= VRAM_ROWS:
        return [(0, 0, stride, height), (0, height, stride, height)]
    if 2 * stride <= VRAM_WIDTH:
        return [(0, 0, stride, height), (stride, 0, stride, height)]
    raise BadValue(
        "size", f"two frame buffers of {width}x{height} do not fit in the console's 1024x512 VRAM"
    )


def picture_buffers(scene: Scene) -> list[Box]:
    """Cameras with a picture draw at (0, 0) too, before the frame does."""
    sizes = (camera.picture for camera in scene.cameras if camera.picture)
    return [(0, 0, _filled(width), height) for width, height in sizes]


def _filled(width: int) -> int:
    """A fill clears whole runs of 16 pixels."""
    return -(-width // 16) * 16
