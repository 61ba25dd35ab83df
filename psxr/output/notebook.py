"""A range of frames that plays in a notebook."""

import io
from dataclasses import dataclass, field

from psxr.errors import Error
from psxr.output.apng import write_apng
from psxr.output.reel import Reel, frames_of
from psxr.output.saving import MAX_IMAGE_SIDE, check_size, default_scale
from psxr.scene.schema import Scene

MAX_BYTES = 200_000_000  # Browsers stall well before this.


@dataclass(frozen=True)
class Animation:
    """An animated PNG, which Jupyter plays when it is a cell's value."""

    frames: range
    apng: bytes = field(repr=False)

    def _repr_png_(self) -> bytes:
        return self.apng


def animate(scene: Scene, frames: range | None = None, *, scale: int | None = None) -> Animation:
    """Render frames, by default all, into a lossless loop for a notebook to show."""
    frames, file = frames_of(scene, frames), io.BytesIO()

    def watch_size(done: int, total: int) -> None:
        if file.tell() > MAX_BYTES:
            raise Error(
                f"frames: {done} of the {total} already pass a notebook's limit of "
                f"{MAX_BYTES:,} bytes; ask for fewer, or use psxr.save"
            )

    reel = Reel(scene, frames, scale, None, watch_size)
    reel.scale = scale or default_scale(reel.first, ".apng")
    check_size(reel.size, MAX_IMAGE_SIDE)
    write_apng(reel, file)
    return Animation(frames, file.getvalue())
