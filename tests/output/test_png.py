import io

import numpy as np
import pytest
from PIL import Image

import psxr
from tests.output.samples import frame_names, names, pixels, rendered


@pytest.mark.parametrize("background", ["#203040", "transparent"])
@pytest.mark.parametrize("scale", [None, 1, 3])
def test_a_png_holds_the_frames_pixels_each_repeated(load, out, background, scale):
    scene = load(background=background)
    psxr.save(scene, out / "still.png", frames=range(4, 9), scale=scale)

    assert np.array_equal(pixels(out / "still.png"), rendered(scene, [4], scale or 1)[0])
    assert names(out) == ["still.png"]


def test_alpha_is_coverage_so_black_is_solid_and_nothing_has_a_fringe(load, out):
    psxr.save(load(background="transparent"), out / "clear.png", frames=range(2, 3))
    [on_blue], [on_green] = (rendered(load(background=color), [2]) for color in ("blue", "lime"))
    covered, clear = (on_blue == on_green).all(axis=2), pixels(out / "clear.png")

    assert np.array_equal(clear[..., 3], covered * 255)
    assert np.array_equal(clear[covered, :3], on_blue[covered])
    assert (clear == (0, 0, 0, 255)).all(axis=2).sum() > 20


def test_wide_pixels_are_tagged_at_native_size_and_shaped_when_enlarged(load, out):
    scene = load(aspect=[8, 3])  # Twice as wide as high.
    psxr.save(scene, out / "native.png")
    psxr.save(scene, out / "shaped.png", scale=2)

    across, down = Image.open(io.BytesIO((out / "native.png").read_bytes())).info["aspect"]
    assert down == 2 * across
    assert np.array_equal(pixels(out / "shaped.png"), rendered(scene, [0], 2)[0].repeat(2, axis=1))


def test_a_frame_is_the_same_alone_in_sequence_and_on_any_number_of_threads(load, out):
    for jobs in (1, 2, 5):
        psxr.save(load(), out / str(jobs), jobs=jobs)
        assert names(out / str(jobs)) == frame_names(range(12))

    for number, name in enumerate(frame_names(range(12))):
        psxr.save(load(), out / "alone.png", frames=range(number, number + 1))
        assert np.array_equal(pixels(out / "alone.png"), rendered(load(), [number])[0])
        for jobs in "125":
            assert (out / jobs / name).read_bytes() == (out / "alone.png").read_bytes()
