"""Golden frames. After a change to the pixels, look at the report, then pass --psxr-update."""

import pytest

import psxr
from tests.support import ROOT

SCENES = sorted((ROOT / "scenes").rglob("*.toml"))


@pytest.mark.parametrize("path", SCENES, ids=lambda path: path.stem)
def test_a_scene_draws_its_golden_frames(psxr_golden, path):
    scene = psxr.load(path)
    # The course shows one idea a scene, and the rest change as they go.
    parts = [2] if path.parent.name == "course" else [0, 2, 4]

    psxr_golden(scene, frames=[scene.frame_count * part // 5 for part in parts], name=path.stem)
