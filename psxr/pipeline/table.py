"""The ordering table and the bump arena that holds its packets."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from psxr.gpu.packets import DEPTH_WORDS, END, LINK_WORDS
from psxr.jit import inline, int64, macro
from psxr.jit.pointers import Pointer, pointer
from psxr.pipeline.records import Record, record_type

BUCKETS = 10_000
BACKDROP_BUCKET = BUCKETS - 1  # Kept for the sky, which nothing may tie with.
ARENA_BYTES = 125_000

# Buckets grow with depth, each about a thousandth of its distance (4 mm at 3 m), out to 8 km.
_BUCKETS_PER_OCTAVE = 768
_ONE_METRE_BITS = int(np.float32(4096).view(np.int32))
TABLE_REACH_Q12 = 4096 << BUCKETS // _BUCKETS_PER_OCTAVE

_SPILL_WORDS = 16  # Room past the arena's end, where packets that do not fit are written and lost.
_SHORTEST_PRIMITIVE_WORDS = LINK_WORDS + 3

TALLY = record_type(
    faces="i8",
    culled="i8",
    rejected="i8",
    back_faces="i8",
    split="i8",
    cut="i8",
    primitives="i8",
    packets="i8",
    buckets="i8",
    words="i8",  # What was asked of the arena, which can be more than it holds.
)


class DrawList(NamedTuple):
    """One view's packets, as `Gpu.draw_table` takes them."""

    heads: NDArray[np.uint32]  # (BUCKETS,) the newest packet in each, or END
    arena: NDArray[np.uint32]
    tally: NDArray[np.void]  # (1,) of TALLY
    capacity: int  # In words. Those for the depth buffer come on top, and are never counted.
    has_depth: bool


class Table(NamedTuple):
    """A DrawList as pointers, which cost far less to pass around than arrays do."""

    heads: Pointer
    arena: Pointer
    tally: Record
    last_start: int
    has_depth: bool


@macro
def table_of(out: DrawList) -> Table:
    last_start = len(out.arena) - _SPILL_WORDS
    return Table(pointer(out.heads), pointer(out.arena), out.tally[0], last_start, out.has_depth)


def new_draw_list(arena_bytes: int, depth_buffer: bool) -> DrawList:
    words = arena_bytes // 4
    depth_words = DEPTH_WORDS * (words // _SHORTEST_PRIMITIVE_WORDS + 1) * depth_buffer
    return DrawList(
        heads=np.full(BUCKETS, END, np.uint32),
        arena=np.empty(words + depth_words + _SPILL_WORDS, np.uint32),
        tally=np.zeros(1, TALLY),
        capacity=words,
        has_depth=depth_buffer,
    )


def overflowed(out: DrawList) -> bool:
    return bool(out.tally["words"][0] > out.capacity)


@inline
def bucket_of(depth_q12: int) -> int:
    """The bucket for a view depth. Depths outside the table go to its nearer or farther end."""
    # A float's bits rise with the logarithm of its value.
    bits = np.float32(max(depth_q12, 0) + 4096).view(np.int32)
    bucket: int = (int64(bits) - _ONE_METRE_BITS) * _BUCKETS_PER_OCTAVE >> 23
    return min(bucket, BACKDROP_BUCKET - 1)


@inline
def link_packet(out: Table, bucket: int, words: int) -> int:
    """Put a packet first in its bucket, so that it is drawn first. Return where its command goes.

    A full arena spoils the table but keeps counting, so that the caller learns what is needed.
    """
    tally = out.tally
    start: int = tally.words
    tally.words += LINK_WORDS + words
    tally.packets += 1
    head = out.heads[bucket]
    tally.buckets += head == END
    if out.has_depth:
        start += DEPTH_WORDS * (tally.primitives + 1)
    start = min(start, out.last_start)
    out.arena[start], out.heads[bucket] = head, start
    return start + LINK_WORDS
