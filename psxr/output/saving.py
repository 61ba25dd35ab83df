"""Write a scene's frames in the form that the output's name asks for."""

import contextlib
import os
from collections.abc import Callable
from pathlib import Path
from typing import BinaryIO, NamedTuple

from psxr.assets.messages import blaming
from psxr.errors import Error
from psxr.output import video
from psxr.output.apng import write_apng
from psxr.output.cues import write_cues
from psxr.output.enlarge import MAX_SCALE, enlarged_size
from psxr.output.files import prepare_folder, replacing
from psxr.output.gif import write_gif
from psxr.output.reel import Progress, Reel, frames_of, no_progress
from psxr.output.sequence import write_sequence, write_still
from psxr.output.webp import write_webp
from psxr.renderer import Frame
from psxr.scene.schema import Scene
from psxr.scene.stage import stage_of

MAX_IMAGE_SIDE = 16_383  # WebP's own limit.
MAX_VIDEO_SIDE = 8_192

_ANIMATIONS: dict[str, Callable[[Reel, BinaryIO], None]] = {
    ".gif": write_gif,
    ".apng": write_apng,
    ".webp": write_webp,
}
_VIDEOS = {".mp4": video.MP4, ".webm": video.WEBM}
_ANIMATION_SIDE = 640
_FULL_HD = 1080, 1920


class Saved(NamedTuple):
    """What `save` did."""

    frames: int  # How many were written.
    skipped: int  # How many `resume` found finished.
    size: tuple[int, int]
    notes: list[str]  # Lines for the user.


def save(
    scene: Scene,
    out: str | os.PathLike[str],
    *,
    frames: range | None = None,
    scale: int | None = None,
    jobs: int | None = None,
    resume: bool = False,
    progress: Progress = no_progress,
) -> Saved:
    """Render to a folder of PNGs, a `.png` still, or a `.gif`, `.apng`, `.webp`, `.mp4` or `.webm`.

    `frames` defaults to all, `jobs` to the number of cores, and `scale` to what suits the format.
    `resume` keeps a folder's finished frames of the same scene and scale.
    """
    out, frames = Path(out), frames_of(scene, frames)
    suffix = _format_of(out)
    check_is_no_input(out, scene)
    if resume and suffix:
        raise Error(f"{out}: only a folder of frames can be resumed")
    if suffix in _VIDEOS:
        with blaming(out):
            video.check_encoder(_VIDEOS[suffix])
    reel = Reel(scene, frames[:1] if suffix == ".png" else frames, scale, jobs, progress)
    reel.scale = scale or default_scale(reel.first, suffix)
    size = video.even_size(reel) if suffix in _VIDEOS else reel.size
    with blaming(out):
        check_size(size, MAX_VIDEO_SIDE if suffix in _VIDEOS else MAX_IMAGE_SIDE)
    skipped = 0
    if not suffix:
        skipped = write_sequence(reel, out, resume)
    elif suffix == ".png":
        write_still(reel, out)
    else:
        _write_clip(reel, out, suffix)
    if reel.looks_blank():
        reel.notes.append("is blank: no face is in view; check the camera, the scale and the fog")
    if scene.beats and suffix != ".png":
        cues = write_cues(scene, out, frames[0] if suffix else None)
        reel.notes.append(f"its cues are in {cues.name}")
    notes = [f"{out}: {note}" for note in reel.notes]
    return Saved(len(reel.frames) - skipped, skipped, size, notes)


def default_scale(frame: Frame, suffix: str) -> int | None:
    """Players blur what they enlarge, so clips are enlarged beforehand."""
    if frame.views.display:
        return None
    short, long = sorted(enlarged_size(frame, 1))
    if suffix in _ANIMATIONS:
        return min(-(-_ANIMATION_SIDE // long), MAX_SCALE)
    if suffix in _VIDEOS:  # An even scale gives each pixel colour samples of its own.
        return min(max(min(_FULL_HD[0] // short, _FULL_HD[1] // long) & ~1, 2), MAX_SCALE)
    return None


def check_size(size: tuple[int, int], most: int) -> None:
    if max(size) > most:
        raise Error(f"would be {size[0]}x{size[1]}, past the limit of {most:,} pixels a side")


def check_is_no_input(out: Path, scene: Scene) -> None:
    """`crate.png` is a natural name both for a model's texture and for its picture."""
    for source in stage_of(scene).library.files:
        with contextlib.suppress(OSError):
            if out.samefile(source):
                raise Error(f"{out}: is one of the scene's own files; choose another name")


def _format_of(out: Path) -> str:
    """The suffix in lower case, or nothing for a folder."""
    suffix, known = out.suffix.lower(), [".png", *_ANIMATIONS, *_VIDEOS]
    is_folder = os.path.isdir(out)  # noqa: PTH112 (Path's raises)
    if not suffix or suffix[1:].isdigit() or (suffix not in known and is_folder):  # As "v1.2".
        return ""
    if suffix not in known:
        raise Error(
            f"{out}: psxr does not write {out.suffix} files; "
            f"name a folder, or a file that ends in {', '.join(known)}"
        )
    if is_folder:
        raise Error(f"{out}: is a folder, but is named like a file")
    return suffix


def _write_clip(reel: Reel, out: Path, suffix: str) -> None:
    prepare_folder(out.parent, [out.name])
    with replacing(out) as partial, blaming(out), partial.open("wb") as file:
        if suffix in _VIDEOS:
            video.write_video(_VIDEOS[suffix], reel, str(partial))
        else:
            _ANIMATIONS[suffix](reel, file)
