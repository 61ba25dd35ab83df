"""Streams whose results were recorded on consoles and emulators."""

import base64
import gzip
import hashlib
import json

import numpy as np
import pytest
from PIL import Image

from psxr.gpu import Gpu


def matches(case, folder):
    gpu = Gpu()
    gpu.execute(np.frombuffer(base64.b64decode(case["gp0"]), "<u4"))
    if "pixels" in case:
        return all(gpu.vram[y, x] & mask == value for x, y, value, mask in case["pixels"])
    if "sha256" in case:
        return hashlib.sha256(gpu.vram.astype("<u2").tobytes()).hexdigest() == case["sha256"]
    x, y, width, height = case["rect"]
    with Image.open(folder / case["image"]) as image:
        expected = (np.asarray(image.convert("RGB")) >> 3 << np.array([0, 5, 10])).sum(axis=2)
    wrong = np.zeros(gpu.vram.shape, bool)
    place = np.s_[y : y + height, x : x + width]
    wrong[place] = gpu.vram[place] & 0x7FFF != expected
    for x, y, width, height in case.get("ignore", []):
        wrong[y : y + height, x : x + width] = False
    return not wrong.any()


@pytest.mark.parametrize(("name", "count"), [("cases", 263), ("random", 60)])
def test_every_case_passes(shared, name, count):
    folder = shared / "conformance" / "gpu"
    with gzip.open(folder / f"{name}.jsonl.gz") as lines:
        cases = [json.loads(line) for line in lines]

    assert len(cases) == count
    assert [case["name"] for case in cases if not matches(case, folder)] == []
