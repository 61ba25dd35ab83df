"""A scene camera's effects at any moment."""

import bisect
import operator

from psxr.camera import Camera, Effects
from psxr.scene.schema import Effect, Hud, SceneCamera
from psxr.scene.schema.effects import EFFECT_SETTINGS


class Happenings:
    """A camera is kept as it is after each effect starts. Any later moment is one update away."""

    def __init__(self, described: SceneCamera, camera: Camera) -> None:
        _configure(camera, described)
        events = [(effect.time, effect, False) for effect in described.effects]
        if hud := described.hud:
            _configure(camera.hud, hud)
            events += [(effect.time, effect, True) for effect in hud.effects]
        self.are_still = not (events or described.tempo or (hud and hud.tempo))
        self._times, self._cameras = [0.0], [camera]
        for time, effect, on_hud in sorted(events, key=operator.itemgetter(0)):
            camera = self.camera(time)
            _start(camera.hud if on_hud else camera, effect)
            self._times.append(time)
            self._cameras.append(camera)

    def camera(self, seconds: float) -> Camera:
        """A new camera, not yet in place."""
        latest = bisect.bisect_right(self._times, seconds) - 1
        camera = self._cameras[latest].copy()
        if not self.are_still:
            camera.update(seconds - self._times[latest])
        return camera


def _configure(effects: Effects, table: Hud) -> None:
    for name in filter(table.has, EFFECT_SETTINGS):
        setattr(effects, name, getattr(table, name))


def _start(effects: Effects, effect: Effect) -> None:
    if effect.zoom is not None:
        effects.zoom_to(effect.zoom, effect.seconds, effect.ease)
    if effect.bump is not None:
        effects.bump(effect.bump)
    if effect.shake is not None:
        effects.shake(effect.shake, effect.seconds)
    if effect.trauma is not None:
        effects.add_trauma(effect.trauma)
    if effect.flash is not None:
        effects.flash(effect.flash, effect.seconds, effect.opacity)
