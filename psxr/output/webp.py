"""Lossless animated WebP. Pillow compresses each frame, so that they can stream, on threads."""

import io
import struct
from typing import BinaryIO

from PIL import Image

from psxr.errors import Error
from psxr.output.apng import MOST_FPS
from psxr.output.patches import Patch, encoding_patches
from psxr.output.reel import Reel

MAX_BYTES = 4_000_000_000  # The container's lengths have 32 bits.

_RIFF_HEAD_BYTES = 12
_ANIMATED, _HAS_ALPHA = 0x02, 0x10
_REPLACE = b"\x02"
_CLEAR_BACKGROUND_LOOPING_FOR_EVER = bytes(6)


def write_webp(reel: Reel, file: BinaryIO) -> None:
    reel.limit_rate(MOST_FPS)
    delays, (width, height) = reel.delays(1000, 0xFFFFFF), reel.size
    flags = struct.pack("<I", _ANIMATED | _HAS_ALPHA * reel.is_transparent)
    file.write(b"RIFF\0\0\0\0WEBP")
    file.write(_chunk(b"VP8X", flags + _three_bytes_each(width - 1, height - 1)))
    file.write(_chunk(b"ANIM", _CLEAR_BACKGROUND_LOOPING_FOR_EVER))
    with encoding_patches(reel, _encode) as encoded:
        for (place, data), delay in zip(encoded, delays, strict=True):
            file.write(_chunk(b"ANMF", place + _three_bytes_each(delay) + _REPLACE + data))
            if file.tell() > MAX_BYTES:
                raise Error(f"would pass WebP's limit of {MAX_BYTES:,} bytes; write a video")
    length = file.tell() - 8
    file.seek(4)
    file.write(struct.pack("<I", length))


def _encode(patch: Patch) -> tuple[bytes, bytes]:
    still, (width, height) = io.BytesIO(), patch.picture.size
    image = Image.fromarray(patch.picture.array())
    image.save(still, "WEBP", lossless=True, exact=True, method=1, quality=0)
    place = _three_bytes_each(patch.left // 2, patch.top // 2, width - 1, height - 1)
    return place, still.getvalue()[_RIFF_HEAD_BYTES:]


def _chunk(kind: bytes, data: bytes) -> bytes:
    """All that is stored here has an even length, so it needs no padding."""
    return kind + struct.pack("<I", len(data)) + data


def _three_bytes_each(*numbers: int) -> bytes:
    return b"".join(number.to_bytes(3, "little") for number in numbers)
