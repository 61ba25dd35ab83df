"""Spans: the pixels of a primitive, listed as masks with their places.

A mask holds up to 56 pixels of one row, or else four rows of 16 with at most 7 pixels set in each.
Its bit 0 has an address that is a multiple of 8.
"""

import numpy as np

from psxr.gpu.packets import VRAM_WIDTH
from psxr.gpu.state import LANES, ROW_SHIFT, Chip
from psxr.jit import inline
from psxr.jit.pointers import load, pinned, pointer
from psxr.jit.scalars import lowest_bit, veiled
from psxr.jit.simd import I16, I32, Vector

ROW_PIXELS = 56  # Whole bytes of the marks, and clear of an int64's sign.

# A place is an address, with six bits below it. They pick the row out of a bit's number.
ONE_ROW, FOUR_ROWS = 0, 0x30
PLACE_SHIFT = 6
NEXT_ROW = VRAM_WIDTH << PLACE_SHIFT

_LANE_NUMBERS = np.arange(LANES, dtype=np.int32)
_LANE_MASKS = -(np.arange(256)[:, None] >> _LANE_NUMBERS & 1).astype(np.int16)


@inline
def place_of(x: int, y: int, rows: int) -> int:
    """Where a span starts whose first byte holds this pixel."""
    return (y << ROW_SHIFT | x & ~7) << PLACE_SHIFT | rows


@inline
def address_of(place: int, bit: int) -> int:
    gap: int = veiled(VRAM_WIDTH // 16 - 1)  # LLVM would spend two instructions on a constant.
    return (place >> PLACE_SHIFT) + bit + (bit & place) * gap


@inline
def read(chip: Chip, index: int) -> tuple[int, int]:
    span = pointer(chip.spans)[index]
    return span.mask, span.place


@inline
def append(chip: Chip, end: int, mask: int, place: int) -> int:
    """Add a span at `chip.spans[end]` unless it is empty. Return the new end."""
    span = pointer(chip.spans)[end]
    span.mask, span.place = mask, place
    return end + (mask != 0)


@inline
def first_block(mask: int) -> tuple[int, int, int]:
    """The bit at which a mask's first block starts, that block's own mask, and the rest."""
    skip = lowest_bit(mask)
    return skip, mask >> skip, mask & -1 << LANES << skip


@inline
def lane_numbers() -> Vector:
    return load(I32, pinned(pointer(_LANE_NUMBERS)), 0)


@inline
def lane_mask(mask: int) -> Vector:
    """All ones in the lanes whose bits are set in the low byte."""
    return load(I16, pinned(pointer(_LANE_MASKS)), LANES * (mask & 255))
