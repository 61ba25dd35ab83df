import json
from pathlib import Path

import numpy as np
import pytest

from tests.regress.support import (
    ROOT,
    SPINNING_BOX,
    in_empty_folder,  # noqa: F401
    noise,
    read,
    run_psxr,
    save,
)


def budget(*arguments):
    code, out, _ = run_psxr("budget", *arguments, "--json")
    results = json.loads(out)
    assert code == (0 if results["fits"] else 1)
    return results


def test_the_street_fits_and_the_text_gives_the_same_figure():
    street = ROOT / "scenes" / "street.toml"

    results, (code, text, _) = budget(street), run_psxr("budget", street)

    assert (results["fits"], code) == (True, 0)
    assert results["arena_bytes"] == max(results["by_frame"]["arena_bytes"])
    assert f"{results['arena_bytes']:,}" in text


def test_a_bare_model_that_is_far_over_is_measured(shared):
    results = budget(next((shared / "models" / "kaykit-knight").glob("*.glb")), "--seconds", 0.2)

    assert not results["fits"]
    assert results["objects"][0]["bytes"] == results["arena_bytes"] > 125_000


def test_a_console_scene_that_render_refuses_is_measured():
    Path("a.toml").write_text('profile = "console"' + SPINNING_BOX)

    assert run_psxr("render", "a.toml", "--size", "640x480", "-o", "a.png")[0] == 2
    assert budget("a.toml", "--size", "640x480")["vram_bytes"] == 2 * 640 * 480 * 2


@pytest.mark.parametrize("name", ["arena_bytes", "primitives", "buckets", "vram_bytes"])
def test_a_users_own_limit_is_the_most_that_fits(name):
    Path("a.toml").write_text(SPINNING_BOX)
    option, worst = f"--max-{name.replace('_', '-')}", budget("a.toml")[name]

    assert budget("a.toml", option, worst)["fits"]
    assert budget("a.toml", option, worst - 1)["problems"][0].startswith(name)


def test_tims_that_want_the_same_place_are_listed_and_marked_on_the_map():
    scene = ""
    for name, x, palette in (("a", 512, "0,480"), ("b", 540, "0,481")):
        image = save(Path(f"{name}.png"), noise(64, 64, seed=x))
        places = "--position", f"{x},256", "--palette-position", palette
        run_psxr("tim", image, "--bits", 8, "-o", f"{name}.tim", *places)
        scene += f'[[object]]\nshape = "box"\ntexture = "{name}.tim"\n'
    Path("a.toml").write_text(scene)

    results = budget("a.toml", "--map", "map.png", "--plot", "plot.png", "--max-overlaps", 0)

    assert not results["fits"]
    assert [each["box"] for each in results["overlapping"]] == [[540, 256, 4, 64]]
    red = np.argwhere((read("map.png")[: 40 + 1024, :, :3] == (255, 59, 98)).all(axis=2))
    assert np.abs((red.mean(axis=0) - 40) / 2 - (256 + 32, 540 + 2)).max() < 1
    assert Path("plot.png").exists()
