"""What a new user types first should work."""

from pathlib import Path

import pytest

from tests.regress.support import ROOT, SPINNING_BOX, in_empty_folder, run_psxr  # noqa: F401

CAR = ROOT / "scenes/models/car.obj"


def test_a_new_folder_stands_for_its_scene_and_a_version_number_is_no_extension():
    run_psxr("new", "demo")

    assert run_psxr("render", "demo", "-o", "v1.2", "--frames", 0)[0] == 0
    assert Path("v1.2/frame_0000.png").is_file()


def test_a_sheet_needs_no_name():
    assert run_psxr("sheet", CAR)[0] == 0
    assert sorted(path.name for path in Path().iterdir()) == ["sheet.json", "sheet.png"]


def test_a_bare_model_becomes_a_dump():
    run_psxr("render", CAR, "-o", "car.psxgpu", "--frames", 0)
    run_psxr("render", CAR, "-o", "table.png", "--set", "look.depth=table")
    run_psxr("replay", "car.psxgpu", "-o", "replayed.png")

    assert run_psxr("diff", "table.png", "replayed.png")[0] == 0


def test_an_unknown_example_brings_the_gallerys_names():
    assert "'street'" in run_psxr("new", "demo", "--example", "?")[2]


@pytest.mark.parametrize(
    ("rest", "is_blank"),
    [
        ("look_at = [0, 0, 9]", True),
        ("look_at = [0, 0, 0]", False),
        ('look_at = [0, 0, 9]\n[[text]]\ntext = "The end"', False),
    ],
)
def test_a_blank_render_is_pointed_out(rest, is_blank):
    camera = f"[[camera]]\nposition = [0, 0, 5]\n{rest}"
    Path("a.toml").write_text(f'background = "#456789"{SPINNING_BOX}{camera}')

    code, _, notes = run_psxr("render", "a.toml", "-o", "out")

    assert (code, "is blank" in notes) == (0, is_blank)
