"""Write a scene's frames in the form that the output's name asks for."""

import contextlib
import os
from collections.abc import Callable
from pathlib import Path

from psxr.errors import Error
from psxr.output.enlarge import MAX_SCALE
from psxr.output.files import make_folder, write_whole
from psxr.output.parallel import MAX_JOBS, map_frames
from psxr.output.png import encode_png
from psxr.renderer import Frame
from psxr.scene.schema import Scene


def save(
    scene: Scene,
    out: str | os.PathLike[str],
    *,
    frames: range | None = None,
    scale: int | None = None,
    jobs: int | None = None,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> int:
    """Render to a folder of `frame_0000.png` and on, or to one `.png`. Return how many frames.

    `frames` defaults to all, `jobs` to the number of cores, and `scale` to the frame's own size.
    """
    out, frames = Path(out), frames_of(scene, frames)
    for name, value, most in (("scale", scale, MAX_SCALE), ("jobs", jobs, MAX_JOBS)):
        if value is not None and value not in range(1, most + 1):
            raise Error(f"{name}: expected a whole number from 1 to {most}, not {value!r}")
    is_folder = not out.suffix or out.is_dir()
    if not is_folder and out.suffix.lower() != ".png":
        raise Error(f"{out}: psxr does not write {out.suffix} files; name a folder or a .png")
    if not is_folder:
        frames = frames[:1]

    def write(frame: Frame) -> None:
        if frame.number == frames[0]:
            make_folder(out if is_folder else out.parent)
        write_whole(out / frame_name(frame.number) if is_folder else out, encode_png(frame, scale))

    with contextlib.closing(map_frames(scene, frames, write, jobs)) as written:
        for done, _ in enumerate(written, 1):
            progress(done, len(frames))
    return len(frames)


def frame_name(number: int) -> str:
    return f"frame_{number:04}.png"


def frames_of(scene: Scene, frames: range | None) -> range:
    """The frames asked for, which must be among the scene's, or else all of them."""
    count = scene.frame_count
    if frames is None:
        return range(count)
    if not frames or min(frames[0], frames[-1]) < 0 or max(frames[0], frames[-1]) >= count:
        source = f"{scene.source}: " if scene.source else ""
        raise Error(
            f"{source}frames: {frames.start}:{frames.stop} is not within the scene's 0:{count}"
        )
    return frames
