import os
import sys

import pytest

import psxr
from psxr.viewer import view
from tests.output.samples import assert_one_message, run_psxr, write_scene


@pytest.mark.skipif(sys.platform != "linux", reason="other systems always have a display")
def test_with_no_display_it_says_what_to_do(tmp_path):
    hidden = ("DISPLAY", "WAYLAND_DISPLAY", "XDG_RUNTIME_DIR", "SDL_VIDEODRIVER")
    environment = {name: value for name, value in os.environ.items() if name not in hidden}
    result = run_psxr("view", write_scene(tmp_path), env=environment, timeout=120)

    assert_one_message(result, "no display", "psxr render")


def test_a_scene_that_is_broken_from_the_start_gives_one_message(tmp_path):
    environment = os.environ | {"SDL_VIDEODRIVER": "dummy"}
    result = run_psxr("view", write_scene(tmp_path, "sise = 1"), env=environment, timeout=120)

    assert_one_message(result, "scene.toml", 'did you mean "size"')


def test_without_the_extra_it_says_what_to_install(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "pygame", None)
    with pytest.raises(psxr.Error, match=r"pip install pygame-ce"):
        view(write_scene(tmp_path))
