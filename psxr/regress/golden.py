"""Check a scene's frames against baselines: `frame_0000.png` and on, in a folder of its own."""

import contextlib
import dataclasses
import functools
import importlib.metadata
import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from psxr.errors import Error
from psxr.output.files import make_folder, write_whole
from psxr.output.parallel import map_frames
from psxr.output.reel import check_scale_and_jobs, frames_of
from psxr.output.sequence import frame_name
from psxr.regress import files, images
from psxr.regress.compare import EXACT, Tolerance
from psxr.regress.images import ImageFile, Pixels
from psxr.regress.outcome import Outcome, Status, judge
from psxr.renderer import Frame
from psxr.scene.schema import Scene

# The kinds of failure, each of which an update can accept.
NEW, CHANGED, GONE = KINDS = ("new", "changed", "gone")

_KIND_OF = {
    Status.EXTRA: NEW,
    Status.CHANGED: CHANGED,
    Status.RESIZED: CHANGED,
    Status.MISSING: GONE,
}
_FRAME_FILE = re.compile(r"frame_(\d{4}|[1-9]\d{4,8})\.png")


@dataclass(frozen=True)
class Baselines:
    """A folder of expected pictures. Nothing in it changes unless `update` names a kind."""

    folder: Path
    tolerance: Tolerance = EXACT
    update: Collection[str] = ()
    updated: list[str] = dataclasses.field(default_factory=list)  # What was written or removed.

    def check_scene(
        self, name: str, scene: Scene, frames: Iterable[int] | None = None, jobs: int | None = None
    ) -> dict[int, Outcome]:
        """Check `frames`, or else the first, the middle, the last and all that have baselines."""
        check_scale_and_jobs(None, jobs)
        count, kept = scene.frame_count, self._frames_kept(name)
        if frames is None:
            frames = [0, count // 2, count - 1, *(number for number in kept if number < count)]
        elif isinstance(frames, range):
            frames_of(scene, frames)
        chosen = sorted(set(frames))
        frames_of(scene, range(chosen[0], chosen[-1] + 1) if chosen else range(0))

        def check(frame: Frame) -> Outcome:
            return self.check(f"{name}/{frame_name(frame.number)}", images.to_rgba(frame.image))

        with contextlib.closing(map_frames(scene, chosen, check, jobs)) as checked:
            outcomes = dict(zip(chosen, checked, strict=True))
        for number in kept:
            if number >= count:
                outcomes[number] = self.check(f"{name}/{frame_name(number)}", None)
        return outcomes

    def check(self, name: str, actual: Pixels | None) -> Outcome:
        """Check one picture, or that there is none, against the baseline of that name."""
        path = self.folder / name
        try:
            baseline = ImageFile(path) if path.exists() else None
            expected = next(baseline.frames()) if baseline else None
        except Error:
            if CHANGED not in self.update:
                raise
            return self._accept(name, actual)
        outcome = judge(name, expected, actual, self.tolerance)
        if not outcome.failed:
            return outcome
        if kind_of(outcome) in self.update:
            return self._accept(name, actual)
        if baseline is None:
            return dataclasses.replace(outcome, cause="there is no baseline")
        if actual is None:
            return dataclasses.replace(outcome, cause="the scene now ends before this frame")
        theirs = baseline.software()
        if theirs and _software() and theirs != _software():
            note = f"The baseline was made by {theirs}, and this is {_software()}."
            return dataclasses.replace(outcome, notes=(note,))
        return outcome

    def stale(self, outcomes: Iterable[Outcome], skip: Path | None = None) -> list[str]:
        """The pictures in the folder that none of the outcomes is about."""
        if not self.folder.is_dir():
            return []
        used = {outcome.name for outcome in outcomes}
        return [name for name in files.find_files(self.folder, {".png"}, skip) if name not in used]

    def _frames_kept(self, name: str) -> list[int]:
        folder = self.folder / name
        names = files.find_files(folder, {".png"}) if folder.is_dir() else {}
        return [int(match[1]) for match in map(_FRAME_FILE.fullmatch, names) if match]

    def _accept(self, name: str, actual: Pixels | None) -> Outcome:
        path = self.folder / name
        if actual is None:
            files.remove(path)
        else:
            make_folder(path.parent)
            write_whole(path, images.to_png(actual, software=_software(), effort=9))
        self.updated.append(name)
        return Outcome(name)


def kind_of(failure: Outcome) -> str:
    return _KIND_OF[failure.status]


def find_scenes(sources: Sequence[Path]) -> dict[str, Path]:
    """Scene files by name: a file's stem, or its path within the folder that was given."""
    scenes: dict[str, Path] = {}
    taken: dict[str, Path] = {}
    for source in sources:
        found = {files.plain_name(source.name): source}
        if source.is_dir():
            found = files.find_files(source, {".toml"})
            found = {name: path for name, path in found.items() if path.name != "pyproject.toml"}
            if not found:
                raise Error(f"{source}: holds no scene files (*.toml)")
        for relative, path in found.items():
            name = relative.removesuffix(path.suffix)
            # Folders that differ only in case are one folder on macOS and Windows.
            other = taken.setdefault(name.casefold(), path)
            if other.resolve() != path.resolve():
                raise Error(f"{path}: would share the baselines {name!r} with {other}; rename one")
            scenes[name] = path
    return scenes


@functools.cache
def _software() -> str | None:
    try:
        return f"psxr {importlib.metadata.version('psxr')}"
    except importlib.metadata.PackageNotFoundError:  # A checkout that is not installed.
        return None
