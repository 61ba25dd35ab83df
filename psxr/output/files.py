"""Write files so that each appears whole or not at all."""

import contextlib
import os
import re
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path

from psxr.errors import Error

_PARTIAL = re.compile(r"\.psxr-([0-9a-f]{8})-[0-9a-f]{16}\.part")


@contextlib.contextmanager
def reporting(path: Path) -> Iterator[None]:
    """Turn the system's refusal to write into an error that names the file."""
    try:
        yield
    except OSError as error:
        raise Error(f"{path}: cannot be written: {error.strerror or error}") from None


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Give a hidden file to write, and move it to `path` if all goes well."""
    partial = path.with_name(f".psxr-{_tag(path.name)}-{os.urandom(8).hex()}.part")
    with reporting(path):
        try:
            yield partial
            partial.replace(path)
        except BaseException:
            partial.unlink(missing_ok=True)
            raise


def write_whole(path: Path, data: bytes) -> None:
    # Unbuffered, for fewer system calls: after each, a thread may have to wait for the GIL.
    with replacing(path) as partial, partial.open("wb", buffering=0) as file:
        while data:
            data = data[file.write(data) :]


def make_folder(folder: Path) -> None:
    with reporting(folder):
        folder.mkdir(parents=True, exist_ok=True)


def prepare_folder(folder: Path, names: Iterable[str]) -> None:
    """Make a folder, and remove what a killed process had written of the files so named."""
    make_folder(folder)
    with reporting(folder):
        partials = [match for path in folder.iterdir() if (match := _PARTIAL.fullmatch(path.name))]
        tags = set(map(_tag, names)) if partials else set()
        for match in partials:
            if match[1] in tags:
                (folder / match[0]).unlink(missing_ok=True)


def _tag(name: str) -> str:
    return f"{zlib.crc32(os.fsencode(name)):08x}"
