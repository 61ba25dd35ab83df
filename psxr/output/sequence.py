"""Numbered PNGs in a folder, which may already hold those of other renders."""

import contextlib
import re
from pathlib import Path

from psxr.assets.messages import some_of
from psxr.output.files import prepare_folder, reporting, write_whole
from psxr.output.fingerprint import fingerprint
from psxr.output.parallel import for_each_run
from psxr.output.png import encode_png
from psxr.output.reel import Reel
from psxr.output.stamps import read_stamp, stamped
from psxr.renderer import Frame

_FRAME_NAME = re.compile(r"frame_([0-9]{4}|[1-9][0-9]{4,})\.png")


def frame_name(number: int) -> str:
    return f"frame_{number:04}.png"


def write_still(reel: Reel, path: Path) -> None:
    frame = reel.first
    png = stamped(encode_png(frame, reel.scale), frame.number, fingerprint(reel.scene, reel.scale))
    prepare_folder(path.parent, [path.name])
    write_whole(path, png)
    reel.progress(1, 1)


def write_sequence(reel: Reel, folder: Path, resume: bool) -> int:
    """Return how many frames were skipped because they were finished already."""
    own, found = fingerprint(reel.scene, reel.scale), _survey(folder)
    wanted = [n for n in reel.frames if not (resume and found.get(n) == own)]
    skipped = len(reel.frames) - len(wanted)
    prepare_folder(folder, map(frame_name, wanted))
    _clear_stale(reel, folder, {n: stamp for n, stamp in found.items() if stamp != own})

    def write(frames: list[Frame]) -> None:
        pngs = [stamped(encode_png(frame, reel.scale), frame.number, own) for frame in frames]
        for frame, png in zip(frames, pngs, strict=True):
            write_whole(folder / frame_name(frame.number), png)

    with contextlib.closing(for_each_run(reel.scene, wanted, write, reel.jobs)) as written:
        for done in written:
            reel.progress(skipped + done, len(reel.frames))
    return skipped


def _survey(folder: Path) -> dict[int, str | None]:
    """The fingerprint of each frame in a folder, or None for those that are not psxr's."""
    with reporting(folder):
        paths = list(folder.iterdir()) if folder.is_dir() else []
    numbers = sorted(int(match[1]) for path in paths if (match := _FRAME_NAME.fullmatch(path.name)))
    return {number: read_stamp(folder / frame_name(number), number) for number in numbers}


def _clear_stale(reel: Reel, folder: Path, others: dict[int, str | None]) -> None:
    """A whole render removes all of psxr's older frames, and a part only those in its range."""
    is_whole = len(reel.frames) == reel.scene.frame_count
    for number, stamp in others.items():
        if stamp and (is_whole or number in reel.frames):
            with reporting(path := folder / frame_name(number)):
                path.unlink(missing_ok=True)
    outside = {frame_name(n): stamp for n, stamp in others.items() if n not in reel.frames}
    if older := [name for name, stamp in outside.items() if stamp]:
        fate = "removed from an older render" if is_whole else "left over from a different render"
        reel.notes.append(f"{fate}: {some_of(older, 2)}")
    if foreign := [name for name, stamp in outside.items() if not stamp]:
        reel.notes.append(f"not psxr's, so left among its frames: {some_of(foreign, 2)}")
