"""Write files so that each appears whole or not at all."""

import contextlib
import os
import threading
from collections.abc import Iterator
from pathlib import Path

from psxr.errors import Error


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
    partial = path.with_name(f".psxr-{os.getpid()}-{threading.get_ident()}.part")
    with reporting(path):
        try:
            yield partial
            partial.replace(path)
        except BaseException:
            partial.unlink(missing_ok=True)
            raise


def write_whole(path: Path, data: bytes) -> None:
    with replacing(path) as partial:
        partial.write_bytes(data)


def make_folder(folder: Path) -> None:
    with reporting(folder):
        folder.mkdir(parents=True, exist_ok=True)
