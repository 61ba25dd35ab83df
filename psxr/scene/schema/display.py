"""The output that a frame is enlarged to fill."""

from typing import Annotated, Literal

from msgspec import Meta

from psxr.scene.schema.section import BadValue, Expect, Section
from psxr.scene.schema.values import Color

MAX_SIDE = 8192

Side = Annotated[int, Meta(ge=1, le=MAX_SIDE)]


class Display(Section):
    size: Annotated[tuple[Side, Side], Expect(f"[width, height], each from 1 to {MAX_SIDE:,}")]
    mode: Literal["pixel", "smooth"] = "pixel"
    match_shape: bool = True  # The frame keeps its height, and its width follows this shape.
    bars: Color = "#000000"

    def frame_width(self, height: int) -> int:
        """The width that fills this display, for a frame of that height."""
        if self.mode == "smooth":
            return max(round(height * self.size[0] / self.size[1]), 1)
        return max(self.size[0] // max(self.size[1] // height, 1), 1)

    def check_holds(self, width: float, height: int) -> None:
        if self.mode == "pixel" and (round(width) > self.size[0] or height > self.size[1]):
            problem = f"is smaller than the frame, which is {round(width)}x{height}"
            raise BadValue("display.size", f'{problem}; only mode = "smooth" can shrink')
