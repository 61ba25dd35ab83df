"""Time a budget of the street, and its way out to a GPU dump and back."""

import tempfile
from pathlib import Path

import psxr
from bench.timing import ROOT, Row, medians_ms
from psxr.homebrew import budget
from psxr.homebrew.dump import export_dump
from psxr.homebrew.replay import Dump


def measure() -> list[Row]:
    scene = psxr.load(ROOT / "scenes" / "street.toml")
    frames = range(scene.frame_count)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "street.psxgpu")
        works = {
            "budget": lambda: budget.measure(scene, jobs=1),
            "export": lambda: export_dump(scene, path),
            "replay": lambda: sum(1 for _ in Dump(path).pictures(frames)),
        }
        times = medians_ms(*works.values(), rounds=3)
    rows = zip(works, times, strict=True)
    return [Row(f"{work} of the street, {len(frames)} frames", ms) for work, ms in rows]


if __name__ == "__main__":
    print(*measure(), sep="\n")
