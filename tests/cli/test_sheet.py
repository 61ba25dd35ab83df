import json

from tests.output.samples import assert_one_message, names, pixels, run_psxr, write_walker


def test_a_sheet_and_another_like_it(tmp_path):
    walker, hop, rise = write_walker(tmp_path), tmp_path / "hop.png", tmp_path / "rise.png"
    shape = ["--directions", 4, "--count", 6]
    result = run_psxr("sheet", walker, "-o", hop, "--clip", "hop", *shape, "--size", "32x48")
    run_psxr("sheet", walker, "-o", rise, "--clip", "rise/up", *shape, "--like", hop)

    assert result.stdout == f"Wrote 24 cells to {hop} (192x192), with hop.json\n"
    assert pixels(hop).shape == pixels(rise).shape == (192, 192, 4)
    first, second = (json.loads(path.with_suffix(".json").read_text()) for path in (hop, rise))
    assert first["meta"]["psxr"] == second["meta"]["psxr"]


def test_hidden_props_are_left_out_of_the_fit(shared, tmp_path):
    def scale(*words):
        knight = shared / "models/kaykit-knight/Knight.glb"
        run_psxr("sheet", knight, "-o", tmp_path / "s.png", "--count", 2, *words)
        return json.loads((tmp_path / "s.json").read_text())["meta"]["psxr"]["pixels_per_unit"]

    assert scale("--hide", "*Sword*", "--hide", "*Shield*") > 1.1 * scale()


def test_a_mistyped_clip_gives_one_message(tmp_path):
    result = run_psxr("sheet", write_walker(tmp_path), "-o", tmp_path / "s.png", "--clip", "wlak")

    assert_one_message(result, "model.glb", "did you mean 'walk'")
    assert names(tmp_path) == ["model.glb"]
