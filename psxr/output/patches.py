"""Animations store only the rectangle in which a frame differs from the one before."""

import contextlib
import itertools
from collections.abc import Callable, Generator
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from psxr.output.enlarge import Picture, enlarge
from psxr.output.parallel import map_in_order
from psxr.output.reel import Reel

T = TypeVar("T")


class Patch(NamedTuple):
    left: int
    top: int
    picture: Picture


def bounds(marked: NDArray[np.bool_]) -> tuple[slice, slice]:
    """Rows and columns that hold all that is marked, and never nothing.

    They start on even numbers, since WebP cannot place a frame anywhere else.
    """
    rows, columns = np.flatnonzero(marked.any(axis=1)), np.flatnonzero(marked.any(axis=0))
    if not len(rows):
        return slice(0, 1), slice(0, 1)
    return slice(int(rows[0]) & ~1, rows[-1] + 1), slice(int(columns[0]) & ~1, columns[-1] + 1)


def patch_over(before: Picture | None, picture: Picture) -> Patch:
    if before is None or before.repeats != picture.repeats:
        return Patch(0, 0, picture)
    pixels, coverage, repeats = picture
    changed = pixels != before.pixels
    if coverage is not None:
        changed |= coverage != before.coverage
    rows, columns = box = bounds(changed)
    part = Picture(pixels[box].copy(), None if coverage is None else coverage[box], repeats)
    return Patch(columns.start, rows.start * repeats, part)


@contextlib.contextmanager
def encoding_patches(reel: Reel, encode: Callable[[Patch], T]) -> Generator[Generator[T]]:
    """Give, for a `with` block, each frame's patch in order, encoded on threads."""
    with reel.rendering(lambda frame: enlarge(frame, reel.scale)) as pictures:
        pairs = itertools.pairwise(itertools.chain([None], pictures))

        def work(pair: tuple[Picture | None, Picture | None]) -> T:
            before, picture = pair
            assert picture
            return encode(patch_over(before, picture))

        with contextlib.closing(map_in_order(work, pairs, reel.jobs)) as encoded:
            yield encoded
