"""Where in time the viewer stands."""

import math

from psxr.scene.schema import Scene


class Playhead:
    """Loops over a scene's frames, or over those within `limits`."""

    def __init__(self, scene: Scene) -> None:
        self.scene, self.playing = scene, True
        self.limits: range | None = None
        self._position = 0.0  # In frames from the first.

    @property
    def frames(self) -> range:
        whole = range(self.scene.frame_count)
        return (self.limits and whole[self.limits.start : self.limits.stop]) or whole

    @property
    def frame(self) -> int:
        return self.frames[math.floor(self._position) % len(self.frames)]

    @property
    def share(self) -> float:
        """How far through its frames it is, from 0 to 1."""
        return self.frames.index(self.frame) / max(len(self.frames) - 1, 1)

    def advance(self, seconds: float) -> None:
        self._position = (self._position + seconds * self.scene.fps) % len(self.frames)

    def toggle(self) -> None:
        self.playing = not self.playing

    def step(self, frames: int) -> None:
        self._position, self.playing = math.floor(self._position) + frames, False

    def seek(self, share: float) -> None:
        self._position = round(min(max(share, 0), 1) * (len(self.frames) - 1))
