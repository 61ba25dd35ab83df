"""PNG files, deflated by isal. Dither defeats PNG's filters, so rows are stored as they are."""

import struct

import numpy as np
from isal import isal_zlib
from numpy.typing import NDArray

from psxr.output.enlarge import widened
from psxr.renderer import Frame
from psxr.renderer.pixels import expand

_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_RGB, _RGBA = 2, 6
_SAME_AS_ABOVE = 2  # The Up filter, over a row of zeros.


def encode_png(frame: Frame, scale: int | None = None) -> bytes:
    """At the frame's own size, or with each pixel `scale` high and as wide as it is shown."""
    rows, repeats = _rows(frame, scale), scale or 1
    channels = 3 if frame.coverage is None else 4
    width, height = (rows.shape[2] - 1) // channels, len(rows) * repeats
    header = struct.pack(">IIBBBBB", width, height, 8, _RGB if channels == 3 else _RGBA, 0, 0, 0)
    chunks = [_chunk(b"IHDR", header)]
    if scale is None and frame.pixel_aspect != 1:
        chunks.append(
            _chunk(b"pHYs", struct.pack(">IIB", 10_000, round(10_000 * frame.pixel_aspect), 0))
        )
    chunks += [_chunk(b"IDAT", isal_zlib.compress(rows.data, 1)), _chunk(b"IEND", b"")]
    return b"".join([_SIGNATURE, *chunks])


def _rows(frame: Frame, scale: int | None) -> NDArray[np.uint8]:
    """(height, repeats, bytes): each row behind its filter's number."""
    if frame.coverage is not None:
        colors = widened(frame.array, frame.pixel_aspect, scale).reshape(frame.size[1], -1)
        rows = np.zeros((len(colors), scale or 1, 1 + colors.shape[1]), np.uint8)
        rows[:, 0, 1:] = colors
    else:
        pixels = widened(frame.pixels, frame.pixel_aspect, scale)
        rows = np.zeros((len(pixels), scale or 1, 1 + 3 * pixels.shape[1]), np.uint8)
        expand(pixels, rows.reshape(len(rows), -1), 1)
    rows[:, 1:, 0] = _SAME_AS_ABOVE
    return rows


def _chunk(kind: bytes, data: bytes) -> bytes:
    checksum = isal_zlib.crc32(data, isal_zlib.crc32(kind))
    return b"".join([struct.pack(">I", len(data)), kind, data, struct.pack(">I", checksum)])
