import json

import pytest

from tests.support import run_psxr


def test_a_model_is_described_as_in_its_file(shared):
    found = json.loads(run_psxr("info", shared / "models/fox/Fox.glb", "--json").stdout)

    assert (found["triangles"], found["clips"]) == (576, ["Survey", "Walk", "Run"])
    assert found["bounds"][1][2] - found["bounds"][0][2] == pytest.approx(155, abs=1)
    assert [(texture["size"], texture["size_in_vram"]) for texture in found["textures"]] == [
        ([1024, 1024], [256, 256])
    ]


def test_clips_are_listed_with_their_lengths_and_nodes_by_name(shared):
    lines = [
        line.split()
        for line in run_psxr("info", shared / "models/kaykit-knight/Knight.glb").stdout.splitlines()
    ]

    assert lines[0][:2] == ["6,952", "triangles;"]
    assert ["Walking_A", "1.067"] in lines
    assert any(line[:1] == ["2H_Sword"] for line in lines)


def test_a_scenes_triangles_count_once_for_each_copy(tmp_path):
    (tmp_path / "row.toml").write_text(
        '[[object]]\nshape = "box"\nrepeat = { count = 5, step = [2, 0, 0] }'
    )
    found = json.loads(run_psxr("info", tmp_path / "row.toml", "--json").stdout)

    assert (found["triangles"], found["clips"]) == (60, [])
    assert found["bounds"] == [[-0.5, -0.5, -0.5], [8.5, 0.5, 0.5]]
