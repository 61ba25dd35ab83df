"""Follow the chains of packets in an ordering table."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from psxr.gpu.packets import DEPTH_WORDS, END
from psxr.gpu.state import LANES, SCOUTS, Chip
from psxr.jit import inline, subroutine
from psxr.jit.pointers import Pointer, load, pointer
from psxr.jit.shuffles import union
from psxr.jit.simd import I32, largest

Words = NDArray[np.uint32]

WORTH_SCOUTING = 1 << 18  # Words. A smaller arena is in the CPU's cache already.
SCOUTING_PACE = 256  # Packets at a time.
_LEAD = 2048  # Packets. Many more would push the first out of the cache again.
_LAST_WORD = 12  # Of the longest polygon's packet.


class Source(NamedTuple):
    """The commands to run: a table's packets if it has buckets, or else all the words in turn."""

    words: Words
    heads: Words


@inline
def next_packet(heads: Pointer, bucket: int, link: int) -> tuple[int, int]:
    """Follow a link, or at the end of a chain go down to the next bucket that has one."""
    while link == END and bucket > 0:
        while bucket > LANES and not union(load(I32, heads, bucket - LANES) ^ END):
            bucket -= LANES
        bucket -= 1
        link = heads[bucket]
    return bucket, link


@inline
def start_scouts(chip: Chip, source: Source) -> None:
    chip.scouted_bucket = len(source.heads)
    for i in range(SCOUTS):
        pointer(chip.scouts)[i] = END
    scout(chip, source, _LEAD)


@subroutine
def scout(chip: Chip, source: Source, packets: int) -> None:
    """Bring more packets into the CPU's cache, by reading them: it ignores many prefetches.

    One chain alone waits for memory at every link. Several side by side share those waits.
    """
    words, links = pointer(source.words), pointer(chip.scouts)
    bucket, read, limit = chip.scouted_bucket, 0, len(source.words) - _LAST_WORD
    for _ in range(packets // SCOUTS):
        for i in range(SCOUTS):
            link = links[i]
            if link >= limit:
                bucket, link = next_packet(pointer(source.heads), bucket, END)
            if link < limit:
                read ^= words[link + _LAST_WORD] ^ words[largest(link - DEPTH_WORDS, 0)]
                link = words[link]
            links[i] = link
    chip.scouted_bucket, chip.scouted_words = bucket, read
