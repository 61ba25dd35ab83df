"""Draw a GPU dump, and take what the television shows at each vertical sync."""

import contextlib
import io
import itertools
import os
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from psxr.assets.messages import blaming
from psxr.errors import Error
from psxr.gpu import Gpu
from psxr.gpu.commands import LENGTHS, command_starts
from psxr.gpu.packets import VRAM_ROWS
from psxr.homebrew import display, dump_format
from psxr.homebrew.dump_format import Kind, read_packets
from psxr.output.enlarge import Picture
from psxr.output.files import make_folder, write_whole
from psxr.output.parallel import map_in_order
from psxr.output.png import encode_picture
from psxr.output.reel import Progress, check_scale_and_jobs, no_progress
from psxr.output.sequence import frame_name

_LONGEST_COMMAND_BYTES = 12 + 2 * 1024 * 1024  # An upload of all of VRAM.


class Dump:
    """A dump file, checked from end to end. Its frames count from 0 at the start of the trace."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path)
        self._vram_rows, self._syncs_before_trace = VRAM_ROWS, 0
        syncs, draws = 0, False
        with blaming(self.path):
            for kind, payload in read_packets(self.path):
                syncs += kind == Kind.VSYNC
                draws |= kind == Kind.GP0 and bool(payload)
                if kind == Kind.TRACE_BEGIN:
                    self._syncs_before_trace = syncs
                elif kind == Kind.GPU_VERSION:
                    large = int.from_bytes(payload, "little") == dump_format.TWO_MEGABYTE_GPU
                    self._vram_rows = VRAM_ROWS * (2 if large else 1)
            if not draws:
                raise Error("holds no drawing commands")
        self.frame_count = max(syncs - self._syncs_before_trace, 1)

    def pictures(self, frames: range, whole_vram: bool = False) -> Iterator[NDArray[Any]]:
        """Each frame as VRAM's words, or as RGB bytes while the display is at 24 bits."""
        if not frames or frames.start < 0 or frames.stop > self.frame_count:
            raise Error(
                f"{self.path}: frames: {frames.start}:{frames.stop} "
                f"is not within the dump's 0:{self.frame_count}"
            )
        traced = itertools.islice(self._at_each_sync(), self._syncs_before_trace, None)
        return (
            console.gpu.vram.copy() if whole_vram else console.display.scan(console.gpu.vram)
            for console in itertools.islice(traced, frames.start, frames.stop, frames.step)
        )

    def _at_each_sync(self) -> Iterator["_Console"]:
        """It ends with the final state, which is the one frame of a dump that has no sync."""
        console = _Console(self._vram_rows)
        with blaming(self.path):
            for kind, payload in read_packets(self.path):
                if kind == Kind.GP0:
                    console.waiting += payload
                elif kind == Kind.GP1:
                    for (word,) in struct.iter_unpack("<I", payload):
                        console.control(word)
                elif kind == Kind.VSYNC:
                    console.draw()
                    yield console
            console.draw()
        yield console


class _Console:
    def __init__(self, vram_rows: int) -> None:
        self.gpu, self.display = Gpu(vram_rows), display.Display()
        self.waiting = bytearray()  # A command can straddle packets, and even frames.

    def draw(self) -> None:
        words = np.frombuffer(bytes(self.waiting), "<u4").astype(np.uint32)
        starts, end = command_starts(words, len(self.gpu.vram))
        words[starts[LENGTHS[words[starts] >> 24] == 0]] = 0  # The console passes over these.
        self.gpu.execute(words[:end])
        del self.waiting[: 4 * end]
        if len(self.waiting) > _LONGEST_COMMAND_BYTES:
            raise Error(f"has a polyline that does not end within {_LONGEST_COMMAND_BYTES:,} bytes")

    def control(self, word: int) -> None:
        opcode = word >> 24 & 0x3F
        if opcode in (display.RESET, display.RESET_COMMAND_BUFFER):
            self.draw()
            self.waiting.clear()
        if opcode == display.RESET:
            self.gpu.reset()
        self.display.execute(opcode, word & 0xFFFFFF)


def save_replay(
    dump: Dump,
    out: Path,
    frames: range,
    *,
    scale: int | None = None,
    whole_vram: bool = False,
    progress: Progress = no_progress,
) -> int:
    """Write a folder of `frame_0000.png` and on, or one `.png`. Return how many frames."""
    check_scale_and_jobs(scale, None)
    is_still = out.suffix.lower() == ".png"
    if out.suffix and not is_still and not out.is_dir():
        raise Error(f"{out}: a replay goes to a folder of PNGs, or to one .png")
    pictures = dump.pictures(frames, whole_vram)
    frames = frames[:1] if is_still else frames
    make_folder(out.parent if is_still else out)

    def write(frame: tuple[int, NDArray[Any]]) -> None:
        number, picture = frame
        write_whole(out if is_still else out / frame_name(number), _png(picture, scale or 1))

    numbered = zip(frames, pictures, strict=False)
    with contextlib.closing(map_in_order(write, numbered, None)) as written:
        for done, _ in enumerate(written, 1):
            progress(done, len(frames))
    return len(frames)


def _png(picture: NDArray[Any], scale: int) -> bytes:
    widened = picture.repeat(scale, axis=1)
    if picture.ndim == 2:
        return encode_picture(Picture(widened, None, scale))
    file = io.BytesIO()
    Image.fromarray(widened.repeat(scale, axis=0)).save(file, "PNG", compress_level=1)
    return file.getvalue()
