"""Pictures, scenes and a way to run the command, for the tests of diffs and console tools."""

import contextlib
import io
import os
import sys
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
from PIL import Image

from psxr.cli import main

ROOT = Path(__file__).parents[2]
WITH_CHECKOUT = {**os.environ, "PYTHONPATH": str(ROOT)}

SPINNING_BOX = """
size = [64, 48]
fps = 10
seconds = 1

[[object]]
shape = "box"
color = "#c08040"
spin = [0, 50, 0]
"""


def noise(width=16, height=12, seed=0):
    """Opaque RGBA in the console's 32 levels, short of the brightest."""
    levels = np.random.default_rng(seed).integers(0, 31, (height, width, 4), np.uint8)
    pixels = levels << 3 | levels >> 2
    pixels[..., 3] = 255
    return pixels


def nudged(pixels, x, y, by=8, channel=1):
    changed = pixels.copy()
    changed[y, x, channel] = int(changed[y, x, channel]) + by
    return changed


def save(path, pixels, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(path, **options)
    return path


def read(path):
    with Image.open(path) as image:
        return np.array(image.convert("RGBA"))


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def skip_unless_in_ci(needed):
    if os.environ.get("CI"):
        pytest.fail(f"{needed} is missing, and CI must not skip the tests that need it")
    pytest.skip(f"needs {needed}")


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run_psxr(*arguments):
    """Give the command's exit code, standard output and standard error."""
    with (
        mock.patch.object(sys, "argv", ["psxr", *map(str, arguments)]),
        contextlib.redirect_stdout(io.StringIO()) as out,
        contextlib.redirect_stderr(io.StringIO()) as error,
        pytest.raises(SystemExit) as stopped,
    ):
        main()
    return stopped.value.code or 0, out.getvalue(), error.getvalue()
