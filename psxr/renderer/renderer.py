"""Draw the frames of a scene."""

import operator
from fractions import Fraction

import numpy as np

from psxr.assets.messages import blaming
from psxr.camera import Camera
from psxr.errors import Error
from psxr.gpu import Gpu
from psxr.renderer.commands import clear_frame, enter_viewport
from psxr.renderer.frame import Frame
from psxr.renderer.tables import Tables
from psxr.scene.cameras import Shot, shots_at
from psxr.scene.schema import Scene
from psxr.scene.schema.values import rgb
from psxr.scene.snapshot import Snapshot
from psxr.scene.stage import Stage, stage_of
from psxr.scene.timeline import color_at

MAX_FRAME = 100_000_000


class Renderer:
    """Draws any frame of a scene, in any order, and sees edits made between frames.

    Each thread needs a renderer of its own. They can share the scene.
    """

    def __init__(self, scene: Scene) -> None:
        if not isinstance(scene, Scene):
            raise Error(f"a Renderer takes a Scene, such as psxr.load gives, not {scene!r}")
        self.scene = scene
        self._adopt(stage_of(scene))

    def render(self, frame: int = 0, camera: Camera | None = None) -> Frame:
        """Draw the scene as it is at `frame / fps` seconds, by `camera` or else by its own."""
        number = _frame_number(frame)
        if camera is not None and not isinstance(camera, Camera):
            raise Error(f"camera: expected a psxr.Camera, not {camera!r}")
        stage, time = stage_of(self.scene), self.scene.time_of(number)
        if stage is not self._snapshot.stage:
            self._adopt(stage)
        self._snapshot.seek(time)
        shots = shots_at(stage, time, camera)
        with stage.blaming(self.scene), blaming(f"frame {number}"):
            self._tables.build(shots)
        self._rasterise(shots, time)

        width, height = self.scene.size
        pixels = self._gpu.vram[:height, :width].copy()
        coverage = self._gpu.coverage[:height, :width].copy() if self._is_transparent else None
        return Frame(
            number,
            pixels,
            coverage,
            self.scene.pixel_aspect,
            self._tables.stats,
            stage.textures.vram,
        )

    def _adopt(self, stage: Stage) -> None:
        self._snapshot = Snapshot(stage)
        self._tables = Tables(self._snapshot)
        self._is_transparent = self.scene.background == "transparent"
        self._gpu = Gpu(vram_height=len(stage.textures.vram), coverage=self._is_transparent)
        self._gpu.upload(0, 0, stage.textures.vram)

    def _rasterise(self, shots: list[Shot], time: Fraction) -> None:
        scene, gpu, marks = self.scene, self._gpu, self._tables.setup.marks_pixels
        if self._is_transparent:
            background = (0, 0, 0)
        else:
            background = rgb(scene.background) if scene.background else color_at(scene.fog, time)
        gpu.reset()
        words = clear_frame(scene.size, background, scene.look.dither)
        for i, (shot, out) in enumerate(zip(shots, self._tables.lists, strict=True)):
            # A fill cannot set the mask bit, nor clear a viewport that does not start on a 16.
            repaints = (i > 0 or marks) and not self._is_transparent
            words += enter_viewport(shot.viewport, background if repaints else None, marks)
            gpu.execute(np.array(words, np.uint32))
            gpu.draw_table(out.heads, out.arena, out.nearness if len(out.nearness) else None)
            words = []


def _frame_number(frame: int) -> int:
    try:
        if 0 <= operator.index(frame) <= MAX_FRAME:
            return operator.index(frame)
    except TypeError:
        pass
    raise Error(f"frame: expected a whole number from 0 to {MAX_FRAME:,}, not {frame!r}")
