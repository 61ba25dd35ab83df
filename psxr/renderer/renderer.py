"""Draw the frames of a scene."""

import collections
import operator
from fractions import Fraction
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from psxr.assets.messages import blaming
from psxr.camera import Camera
from psxr.errors import Error
from psxr.gpu import Gpu, table_words
from psxr.pipeline.table import DrawList
from psxr.pipeline.view import UNLIMITED
from psxr.renderer.frame import Frame, Stats
from psxr.renderer.steps import Step, frame_steps
from psxr.renderer.tables import Tables
from psxr.renderer.views import CONSOLE_SPLIT_DEPTH_Q12
from psxr.scene.cameras import Shot, shots_at
from psxr.scene.schema import Scene, Thing
from psxr.scene.snapshot import Snapshot
from psxr.scene.stage import Stage, stage_of

MAX_FRAME = 100_000_000
CONSOLE_SPRITES = 40


class Demand(NamedTuple):
    """What a frame asks for under its scene's profile, before any fallback."""

    stats: Stats
    bytes_by_thing: collections.Counter[Thing]
    sprites: int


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
        steps, scene, gpu = self._steps(frame, camera), self.scene, self._gpu
        gpu.reset()
        for step in steps:
            if isinstance(step, DrawList):
                gpu.draw_table(
                    step.heads, step.arena, step.nearness if len(step.nearness) else None
                )
            else:
                gpu.execute(step)
        stats, textures = self._tables.stats, self._snapshot.stage.textures.vram
        if scene.look.debug == "vram":
            return Frame(frame, gpu.vram.copy(), None, 1, stats, textures)
        width, height = scene.size
        coverage = (
            gpu.coverage[:height, :width].copy() if scene.background == "transparent" else None
        )
        return Frame(
            frame, gpu.vram[:height, :width].copy(), coverage, scene.pixel_aspect, stats, textures
        )

    def commands(self, frame: int = 0, camera: Camera | None = None) -> NDArray[np.uint32]:
        """The frame's GP0 words in order, for a reset GPU whose VRAM holds the scene's textures."""
        return np.concatenate(
            [
                table_words(step.heads, step.arena) if isinstance(step, DrawList) else step
                for step in self._steps(frame, camera)
            ]
        )

    def demand(self, frame: int = 0) -> Demand:
        """Measure a frame without drawing it. A full arena is no error here."""
        time, shots = self._seek(frame, None)
        depth_q12 = CONSOLE_SPLIT_DEPTH_Q12 if self.scene.profile == "console" else UNLIMITED
        self._tables.attempt(shots, depth_q12)
        stats = self._tables.stats
        return Demand(stats, self._tables.bytes_by_thing(shots, depth_q12), self._sprites(time))

    def _adopt(self, stage: Stage) -> None:
        self._snapshot = Snapshot(stage)
        self._tables = Tables(self._snapshot)
        self._gpu = Gpu(len(stage.textures.vram), coverage=self.scene.background == "transparent")
        self._gpu.upload(0, 0, stage.textures.vram)

    def _seek(self, frame: int, camera: Camera | None) -> tuple[Fraction, list[Shot]]:
        if camera is not None and not isinstance(camera, Camera):
            raise Error(f"camera: expected a psxr.Camera, not {camera!r}")
        stage, time = stage_of(self.scene), self.scene.time_of(_frame_number(frame))
        if stage is not self._snapshot.stage:
            self._adopt(stage)
        self._snapshot.seek(time)
        return time, shots_at(stage, time, camera)

    def _steps(self, frame: int, camera: Camera | None) -> list[Step]:
        time, shots = self._seek(frame, camera)
        stage = self._snapshot.stage
        with stage.blaming(self.scene), blaming(f"frame {frame}"):
            if self.scene.profile == "console" and self._sprites(time) > CONSOLE_SPRITES:
                raise Error(
                    f"shows {self._sprites(time)} sprites; the console takes {CONSOLE_SPRITES}"
                )
            self._tables.build(shots)
        return frame_steps(stage, time, shots, self._tables)

    def _sprites(self, time: Fraction) -> int:
        return sum(sprite.shows_at(time) for sprite in self.scene.sprites)


def _frame_number(frame: int) -> int:
    try:
        if 0 <= operator.index(frame) <= MAX_FRAME:
            return operator.index(frame)
    except TypeError:
        pass
    raise Error(f"frame: expected a whole number from 0 to {MAX_FRAME:,}, not {frame!r}")
