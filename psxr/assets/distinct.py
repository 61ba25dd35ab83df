"""Finding equal rows in linear time."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from psxr.jit import kernel
from psxr.jit.pointers import pointer, prefetch

_EMPTY = -1
_ROWS_AHEAD = 16  # Between asking memory for a row's slot and using it.
_MIXER = 0x5851F42D4C957F2D


class Distinct(NamedTuple):
    """The different rows of a table, numbered in the order in which they first appear."""

    firsts: NDArray[np.int32]  # (different,) where each first appears
    numbers: NDArray[np.int32]  # (rows,) which of them each row is


def distinct(*columns: NDArray[Any]) -> Distinct:
    """Compare the rows of arrays of equal length, side by side."""
    rows = np.concatenate([_as_words(column) for column in columns], axis=1)
    slots = np.full(2 << len(rows).bit_length(), _EMPTY, np.int32)
    found = Distinct(np.empty(len(rows), np.int32), np.empty(len(rows), np.int32))
    count = _number_rows(np.ascontiguousarray(rows), slots, found)
    return Distinct(found.firsts[:count], found.numbers)


def _as_words(column: NDArray[Any]) -> NDArray[np.int32]:
    table = column[:, None] if column.ndim == 1 else column
    if table.dtype.kind == "f":
        table = np.add(table, 0, order="C").view(np.int32)  # Adding makes -0.0 into 0.0.
    return table.astype(np.int32, copy=False)


@kernel
def _number_rows(rows: NDArray[np.int32], slots: NDArray[np.int32], found: Distinct) -> int:
    mask, width = len(slots) - 1, rows.shape[1]
    homes = found.numbers  # Each row's first slot to try, until it has its number.
    for row in range(len(rows)):
        mixed = 0
        for word in range(width):
            mixed = (mixed ^ (mixed >> 29) ^ rows[row, word]) * _MIXER
        homes[row] = (mixed >> 33) & mask
    count = 0
    for row in range(len(rows)):
        prefetch(pointer(slots), homes[min(row + _ROWS_AHEAD, len(rows) - 1)])
        slot = homes[row]
        while slots[slot] != _EMPTY:
            other = slots[slot]
            word = 0
            while word < width and rows[row, word] == rows[other, word]:
                word += 1
            if word == width:
                found.numbers[row] = found.numbers[other]
                break
            slot = (slot + 1) & mask
        else:
            slots[slot] = found.firsts[count] = row
            found.numbers[row] = count
            count += 1
    return count
