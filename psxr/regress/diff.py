"""Compare two image files, or two folders of them."""

import dataclasses
import itertools
import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from psxr.errors import Error
from psxr.regress.compare import EXACT, Tolerance
from psxr.regress.files import find_files, plain_name
from psxr.regress.images import SUFFIXES, ImageFile
from psxr.regress.outcome import Outcome, judge

_MOST_THREADS = 8


def diff(
    expected: str | os.PathLike[str],
    actual: str | os.PathLike[str],
    tolerance: Tolerance = EXACT,
    skip: Path | None = None,
) -> list[Outcome]:
    """One outcome for each image, or each frame of an animation. `skip` is a folder to pass by."""
    expected, actual = Path(expected), Path(actual)
    for path in (expected, actual):
        if not os.path.exists(path):  # noqa: PTH110, which raises for a name that is too long
            raise Error(f"{path}: there is no such file or folder")
    if expected.is_dir() != actual.is_dir():
        raise Error(f"{expected} and {actual}: expected two images or two folders, not one of each")
    if not expected.is_dir():
        return _diff_files(plain_name(actual.name), expected, actual, tolerance)

    first, second = (find_files(folder, SUFFIXES, skip) for folder in (expected, actual))
    if not first and not second:
        raise Error(f"{expected} and {actual}: neither folder holds an image")
    pool = ThreadPoolExecutor(min(os.cpu_count() or 1, _MOST_THREADS))
    try:
        results = pool.map(
            lambda name: _diff_files(name, first.get(name), second.get(name), tolerance),
            sorted(first | second),
        )
        return list(itertools.chain.from_iterable(results))
    finally:
        pool.shutdown(cancel_futures=True)


def _diff_files(
    name: str, expected: Path | None, actual: Path | None, tolerance: Tolerance
) -> list[Outcome]:
    first, second = (path and ImageFile(path) for path in (expected, actual))
    if first and second and first.is_same_png(second):
        return [Outcome(name)]
    pairs = itertools.zip_longest(*(file.frames() if file else () for file in (first, second)))
    outcomes = [judge(name, before, after, tolerance) for before, after in pairs]
    if len(outcomes) == 1:
        return outcomes
    return [
        dataclasses.replace(outcome, name=f"{name}/frame_{number:04}")
        for number, outcome in enumerate(outcomes)
    ]
