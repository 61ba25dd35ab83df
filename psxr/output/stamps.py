"""A line of text inside each frame's PNG, by which psxr knows its own files again."""

import re
from pathlib import Path

from isal import isal_zlib

from psxr.output.png import HEAD_BYTES, chunk

_STAMP = re.compile(rb"....tEXtpsxr\0frame (\d+) of ([0-9a-f]+), crc ([0-9a-f]{8})....", re.DOTALL)


def stamped(png: bytes, number: int, fingerprint: str) -> bytes:
    text = f"psxr\0frame {number} of {fingerprint}, crc {isal_zlib.crc32(png):08x}"
    return b"".join([png[:HEAD_BYTES], chunk(b"tEXt", text.encode()), png[HEAD_BYTES:]])


def read_stamp(path: Path, number: int) -> str | None:
    """The fingerprint in a frame's file, if psxr wrote it as that frame and it is unchanged."""
    try:
        data = path.read_bytes() if path.is_file() and not path.is_symlink() else b""
    except OSError:
        return None
    if not (stamp := _STAMP.match(data, HEAD_BYTES)):
        return None
    checksum = isal_zlib.crc32(data[stamp.end() :], isal_zlib.crc32(data[:HEAD_BYTES]))
    return (
        stamp[2].decode() if (stamp[1], stamp[3]) == (b"%d" % number, b"%08x" % checksum) else None
    )
