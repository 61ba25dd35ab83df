"""Where the commands start in a stream of GP0 words, which may stop in the middle of one."""

import numpy as np
from numpy.typing import NDArray

from psxr.gpu import packets
from psxr.gpu.commands import LENGTHS

_LENGTHS = [max(length, 1) for length in LENGTHS.tolist()]
_POLYLINES = {op for op in range(packets.LINE, packets.RECTANGLE) if op & packets.POLYLINE}
_UPLOADS = range(packets.UPLOAD, packets.READ_BACK)


def command_starts(stream: NDArray[np.uint32], vram_rows: int) -> tuple[NDArray[np.intp], int]:
    """The index of each whole command, and of the first word after them."""
    words, starts, at = stream.data, [], 0
    while at < len(words):
        opcode = words[at] >> 24
        end = at + _LENGTHS[opcode]
        if opcode in _POLYLINES:
            while end < len(words) and words[end] & 0xF000F000 != 0x50005000:
                end += 2 if opcode & packets.GOURAUD else 1
            end += 1
        elif opcode in _UPLOADS and end <= len(words):
            height, width = divmod(words[at + 2], 1 << 16)
            end += ((width - 1) % packets.VRAM_WIDTH + 1) * ((height - 1) % vram_rows + 1) + 1 >> 1
        if end > len(words):
            break
        starts.append(at)
        at = end
    return np.array(starts, np.intp), at
