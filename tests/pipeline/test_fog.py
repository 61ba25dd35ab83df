import numpy as np
import pytest

import psxr
from tests.support import (
    MAGENTA,
    centre,
    checker,
    fence_texture,
    focal_px,
    is_magenta,
    levels,
    plain_texture,
    render,
    wall,
)

COLOR = np.array([200, 216, 232])
TEXEL = np.array([248, 96, 8])
NEAR, FAR = 4, 20
DEPTHS = ["table", "buffer"]


def fog(mode="advanced"):
    return {"mode": mode, "color": COLOR, "near": NEAR, "far": FAR}


def amount(depth):
    return np.clip((1 / NEAR - 1 / depth) / (1 / NEAR - 1 / FAR), 0, 1)


def fogged(color, depth):
    t = amount(np.asarray(depth))[..., None]
    return (color * (1 - t) + COLOR * t) / 8


@pytest.mark.parametrize(
    "look", [{"dither": dither, "depth": depth} for dither in (False, True) for depth in DEPTHS]
)
@pytest.mark.parametrize(
    "keys",
    [
        {"texture": plain_texture(TEXEL)},
        {"color": TEXEL},
        {"texture": plain_texture(TEXEL), "quick_fog": True},
    ],
)
def test_advanced_fog_mixes_the_texel_with_the_fog(look, keys):
    for depth in (3, 4.5, 6, 9, 14, 19.5):
        frame = render(
            objects=[wall(depth, depth / 2, **keys)], fog=fog(), look=look, background=MAGENTA
        )

        assert (
            np.abs(levels(frame)[100:140, 140:180] - fogged(TEXEL, depth)).max()
            <= 2 + look["dither"]
        )


def test_simple_fog_only_scales_the_texel():
    for depth in (3, 6, 14, 50):
        frame = render(
            objects=[wall(depth, depth, texture=plain_texture(TEXEL))], fog=fog("simple")
        )
        scale = (128 + (COLOR - 128) * amount(depth)) / 128

        assert centre(frame) == pytest.approx(np.minimum(TEXEL * scale / 8, 31), abs=1.1)


def test_fog_is_right_all_over_a_floor_of_one_quad():
    floor = psxr.Object(
        shape="plane", size=500, position=(0, -1.6, 0), texture=plain_texture(TEXEL), lit=False
    )
    rows = np.arange(124, 240)
    expected = fogged(TEXEL, 1.6 * focal_px() / (rows + 0.5 - 120))[:, None]

    assert np.abs(levels(render(objects=[floor], fog=fog()))[rows] - expected).max() <= 3


def test_fully_fogged_faces_are_skipped_and_the_background_follows_the_fog():
    frame = render(objects=[wall(21, 10, texture=checker())], fog=fog())

    assert frame.stats.primitives == 0
    assert (levels(frame) == COLOR >> 3).all()


def test_against_a_sky_fully_fogged_faces_stay():
    frame = render(objects=[wall(30, 10, texture=checker())], fog=fog(), sky={"horizon": "red"})

    assert centre(frame) == tuple(COLOR >> 3)


@pytest.mark.parametrize(("mode", "near", "far"), [("simple", 12, 37.2), ("advanced", 7.9, 26.4)])
def test_fog_distances_default_to_the_engines(mode, near, far):
    def red_at(depth):
        return centre(
            render(objects=[wall(depth, 9, color="black")], fog={"mode": mode, "color": "red"})
        )[0]

    assert [red_at(near), red_at(2 / (1 / near + 1 / far) + 0.1), red_at(far + 0.01)] == [0, 16, 31]


@pytest.mark.parametrize("depth", DEPTHS)
@pytest.mark.parametrize("dither", [False, True])
@pytest.mark.parametrize(
    "front",
    [
        {"objects": [wall(7, 3, texture=fence_texture())]},
        {"objects": [wall(7, 3, texture=fence_texture(), tile=2)]},
        {"objects": [wall(7, 3, texture=fence_texture(), quick_fog=True)]},
        {"objects": [wall(7, 3, texture=fence_texture(), blend="average")]},
        {"objects": [wall(7, 3, texture=fence_texture(), blend="add")]},
        {
            "billboards": [
                psxr.Billboard(position=(0, 0, -7), size=3, texture=fence_texture(), lit=False)
            ]
        },
        {
            "emitters": [
                psxr.Emitter(
                    position=(0, 0, -7), size=3, rate=1, texture=fence_texture(), lit=False
                )
            ]
        },
    ],
)
def test_fog_lands_on_a_fences_texels_and_never_in_its_holes(front, dither, depth):
    look = {"depth": depth, "dither": dither}
    behind = wall(9, 8, texture=checker(colors=((0, 0, 248), (0, 128, 248))), tile=4)
    holes = ~render(**front, look=look).rgb.any(axis=2)
    without = render(objects=[behind], fog=fog(), look=look).rgb
    both = render(
        **{**front, "objects": [*front.get("objects", []), behind]}, fog=fog(), look=look
    ).rgb

    assert 0.3 < holes[80:160, 120:200].mean() < 0.7
    assert np.array_equal(both[holes], without[holes])
    assert (both[~holes] != without[~holes]).any(axis=1).all()


@pytest.mark.parametrize("depth", DEPTHS)
def test_a_fences_texels_take_the_right_amount_of_fog(depth):
    frame = render(
        objects=[wall(7, 3, texture=fence_texture(TEXEL))],
        fog=fog(),
        background=MAGENTA,
        look={"depth": depth},
    )

    assert np.abs(levels(frame)[~is_magenta(frame)] - fogged(TEXEL, 7)).max() <= 2


@pytest.mark.parametrize("blend", ["average", "add", "subtract", "add_quarter"])
@pytest.mark.parametrize("keys", [{"texture": plain_texture(TEXEL)}, {"color": TEXEL}])
def test_blended_faces_have_faded_away_before_they_are_skipped(blend, keys):
    frame = render(objects=[wall(19.9, 9, blend=blend, **keys)], fog=fog())

    assert frame.stats.primitives > 0
    assert centre(frame) == pytest.approx(COLOR / 8, abs=2)


@pytest.mark.parametrize("depth", DEPTHS)
def test_quick_fog_leaves_no_box_and_fogs_each_object_once(depth):
    def picture(quick):
        ball = {
            "shape": "sphere",
            "texture": plain_texture(TEXEL),
            "lit": False,
            "quick_fog": quick,
        }
        objects = [
            psxr.Object(position=(0, 0, -9), size=1.5, **ball),
            psxr.Object(position=(1, 0, -13), size=2, **ball),
            wall(10, 1, position=(-0.8, 0.5, -10), color="blue"),
            wall(11, 2, position=(-0.8, -1, -11), texture=fence_texture()),
        ]
        return levels(
            render(objects=objects, fog=fog(), background="#202020", look={"depth": depth})
        )

    assert np.abs(picture(True) - picture(False)).max() <= 2


def test_fog_and_ambient_follow_their_keys():
    keyed = {"mode": "simple", "color": "black", "key": [{"time": 1, "color": "#0000f8"}]}
    ambient = {"color": "black", "key": [{"time": 1, "color": "#f80000"}]}
    frame = render(15, objects=[wall(3, 1, lit=True)], fog=keyed, ambient=ambient, lights=[])

    assert centre(frame) == (15, 0, 0)
    assert levels(frame)[0, 0].tolist() == [0, 0, 15]
