"""A whole frame as the GPU receives it: runs of commands, with ordering tables between them."""

from fractions import Fraction

import numpy as np
from numpy.typing import NDArray

from psxr.gpu import packets, screen
from psxr.gpu.packets import command
from psxr.pipeline.debug import DebugView, debug_commands
from psxr.pipeline.table import DrawList
from psxr.renderer.tables import Tables
from psxr.scene.cameras import Shot
from psxr.scene.schema import Scene
from psxr.scene.schema.values import rgb
from psxr.scene.stage import Stage
from psxr.scene.timeline import color_at

Step = NDArray[np.uint32] | DrawList

_BLACK = (0, 0, 0)


def frame_steps(stage: Stage, time: Fraction, shots: list[Shot], tables: Tables) -> list[Step]:
    scene, marks = stage.scene, tables.setup.marks_pixels
    whole, background = (0, 0, *scene.size), _background(scene, time)
    debug = DebugView.__members__.get(scene.look.debug.upper())
    steps: list[Step] = []
    words = screen.fill(whole, background)
    for i, (shot, out) in enumerate(zip(shots, tables.lists, strict=True)):
        words += screen.draw_area(shot.viewport)
        # A fill cannot set the mask bit, nor clear a viewport that does not start on a 16.
        if (i > 0 or marks) and scene.background != "transparent":
            words.append(command(packets.MASK_MODE, packets.SET_MASK * marks))
            words += screen.rectangle(shot.viewport, screen.Ink(background), whole)
            words.append(command(packets.MASK_MODE, 0))
        words.append(command(packets.DRAW_MODE, packets.DITHER * scene.look.dither))
        steps += [np.array(words, np.uint32), out if debug is None else debug_commands(out, debug)]
        words = []
    for box, pixels in stage.uploads:
        if screen.intersection(
            box, whole
        ):  # The rest lie in VRAM already, and nothing clears them.
            words += screen.upload(*box[:2], pixels)
    if scene.overlays:
        words += screen.draw_area(whole) + stage.overlays.commands(time, whole, stage.textures)
    return [*steps, np.array(words, np.uint32)] if words else steps


def _background(scene: Scene, time: Fraction) -> tuple[int, int, int]:
    if scene.background == "transparent" or scene.look.debug not in ("off", "vram"):
        return _BLACK
    return rgb(scene.background) if scene.background else color_at(scene.fog, time)
