"""Fill in the pipeline's view from a scene and one of its cameras."""

from fractions import Fraction

import numpy as np

from psxr.gpu.packets import DITHER
from psxr.pipeline import view as views
from psxr.pipeline.surface import Fogging, Lighting
from psxr.pipeline.view import VIEW, Rectangle
from psxr.scene.direction.takes import Take
from psxr.scene.lights import Lights, lights_at, lights_move
from psxr.scene.schema import Scene
from psxr.scene.snapshot import Snapshot
from psxr.scene.timeline import color_at, fog_range

CONSOLE_SPLIT_DEPTH_Q12 = 750 * 4096 // 128  # 5.86 m


class ViewSetup:
    """A view record, of which each frame rewrites only the parts that can have changed."""

    def __init__(self, snapshot: Snapshot) -> None:
        self.records = np.zeros(1, VIEW)
        self.record = self.records[0]
        self._snapshot = snapshot
        surfaces = snapshot.stage.surfaces
        self.marks_pixels = bool((surfaces["fogging"] == Fogging.QUICK).any())
        self._is_lit = bool((surfaces["lighting"] != Lighting.NONE).any())
        self._lights: Lights | None = None  # Kept for as long as none moves.
        self._revision = -1
        self._lens: tuple[Rectangle, int, int, float] | None = None
        self._has_fog = False

    def aim(self, take: Take, split_within_q12: int) -> None:
        view, stage, time = self.record, self._snapshot.stage, self._snapshot.time
        scene, edited = stage.scene, self._revision != stage.revision
        if edited:
            self._set_look(scene)
            self._revision = stage.revision
            self._lights = None if lights_move(stage) else lights_at(stage, time)
        if edited or scene.fog.keys or self._has_fog != take.described.fog:
            self._has_fog = take.described.fog
            self._set_fog(scene, time)
        sight, seen = take.sight, take.sight.view
        lens = sight.viewport, seen.h, seen.ortho_scale_q16, sight.pixel_aspect
        if edited or self._lens != lens:
            self._lens = lens
            views.set_lens(view, *lens)
        if seen.ortho_scale_q16:
            views.set_centre(view, sight.viewport, sight.snap_q16)
        view["layers"] = take.camera.layers
        views.set_eye(view, seen.rotation, seen.position, self._snapshot.reach)
        view["split_within_q12"] = split_within_q12
        if self._is_lit:
            views.set_lights(view, *(self._lights or lights_at(stage, time)))

    def _set_look(self, scene: Scene) -> None:
        view, look = self.record, scene.look
        view["snap_px"] = look.snap
        view["draw_mode"], view["marks_pixels"] = DITHER * look.dither, self.marks_pixels
        view["cuts"], view["split_deep_faces"] = scene.profile != "console", look.depth == "table"
        views.set_warp(view, look.warp_px)

    def _set_fog(self, scene: Scene, time: Fraction) -> None:
        if scene.fog.mode == "off" or not self._has_fog:
            views.set_no_fog(self.record)
            return
        color, (near, far) = color_at(scene.fog, time), fog_range(scene.fog, time)
        views.set_fog(self.record, color, near, far, fog_ends_view(scene))


def fog_ends_view(scene: Scene) -> bool:
    """Against a sky, whatever was skipped for being all fog would be seen to pop in."""
    return scene.fog.mode == "advanced" and scene.sky is None
