"""Follow the chains of packets in an ordering table."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from psxr.gpu.packets import END
from psxr.gpu.state import SCOUTS, Chip
from psxr.jit import inline, subroutine
from psxr.jit.pointers import Pointer, pointer
from psxr.jit.simd import smallest, where

Words = NDArray[np.uint32]

WORTH_SCOUTING = 1 << 17  # Words. A smaller arena is in the CPU's cache already.
_SCOUT_STEPS = 256  # Any more would push the first packets out of the cache again.
_LAST_WORD = 12  # Of the longest polygon's packet.


class Source(NamedTuple):
    """The commands to run: a table's packets if it has buckets, or else all the words in turn."""

    words: Words
    heads: Words
    nearness: NDArray[np.int32]  # Empty unless the depth buffer decides what is visible.


@inline
def next_packet(heads: Pointer, bucket: int, link: int) -> tuple[int, int]:
    """Follow a link, or at the end of a chain go down to the next bucket that has one."""
    while link == END and bucket > 0:
        bucket -= 1
        link = heads[bucket]
    return bucket, link


@subroutine
def scout(chip: Chip, source: Source, bucket: int) -> int:
    """Bring the chains from `bucket` down into the CPU's cache. Return the lowest one's bucket.

    One chain alone waits for memory at every link. Several side by side share those waits.
    """
    words, links = pointer(source.words), pointer(chip.scouts)
    nearness, touched = pointer(source.nearness), 0
    bucket += 1
    for i in range(SCOUTS):
        bucket, links[i] = next_packet(pointer(source.heads), bucket, END)
    for _ in range(_SCOUT_STEPS):
        moving = False
        for i in range(SCOUTS):
            inside = links[i] < len(source.words)
            link = where(inside, links[i], 0)
            last = smallest(link + _LAST_WORD, len(source.words) - 1)
            touched ^= words[last]
            if len(source.nearness):
                touched ^= nearness[link] ^ nearness[last]
            links[i] = where(inside, words[link], END)
            moving |= inside
        if not moving:
            break
    links[0] = touched  # Keeps the reads. The CPU ignores prefetches of pages that it has not met.
    return bucket
