import dataclasses

import numpy as np
import pytest

import psxr
from psxr.assets import Model, ModelLight
from tests.support import centre, fence_texture, focal_px, levels, plain_texture, render, wall

DARK = {"color": "black"}
STRIPES = np.array([[(248, 0, 0), (0, 248, 0), (0, 0, 248), (248, 248, 248)]], np.uint8)


@pytest.mark.parametrize("degrees", [0, 30, 60, 120])
@pytest.mark.parametrize(
    "keys", [{}, {"texture": plain_texture((248, 248, 248))}, {"shading": "flat"}]
)
def test_a_directional_light_follows_the_cosine(degrees, keys):
    direction = (np.sin(np.radians(degrees)), 0, -np.cos(np.radians(degrees)))
    frame = render(
        objects=[wall(3, lit=True, **keys)], lights=[{"direction": direction}], ambient=DARK
    )

    assert centre(frame) == pytest.approx([31 * max(-direction[2], 0)] * 3, abs=1)


def test_three_lights_and_the_ambient_add_up():
    lights = [
        {"direction": (0, 0, -1), "color": color} for color in ("#800000", "#004000", "#000020")
    ]
    frame = render(objects=[wall(3, lit=True)], lights=lights, ambient={"color": "#242424"})

    assert centre(frame) == (20, 12, 8)


def test_an_unlit_face_ignores_all_light_and_a_lit_one_keeps_its_emissive():
    assert centre(render(objects=[wall(3, color="#80f820")], ambient=DARK, lights=[])) == (
        16,
        31,
        4,
    )
    assert centre(
        render(objects=[wall(3, lit=True, emissive="#008000")], ambient=DARK, lights=[])
    ) == (0, 16, 0)


def test_the_back_of_a_double_sided_face_is_lit_as_the_back():
    thing = psxr.Object(shape="plane", position=(0, 0, -3), rotation=(-90, 0, 0), double_sided=True)

    assert centre(render(objects=[thing], lights=[{"direction": (0, 0, -1)}], ambient=DARK)) == (
        31,
        31,
        31,
    )


def test_normals_stay_perpendicular_under_uneven_scale():
    slope = psxr.mesh_from_arrays([(-1, 1, -1), (-1, -1, 1), (1, -1, 1), (1, 1, -1)], [range(4)])
    thing = psxr.Object(model=slope, position=(0, 0, -9), scale=(1, 1, 3))
    frame = render(objects=[thing], lights=[{"direction": (0, 0, -1)}], ambient=DARK)

    assert centre(frame)[0] == pytest.approx(31.5 / np.sqrt(10), abs=1)


def test_flat_shading_gives_each_face_one_color():
    def shades(shading):
        ball = psxr.Object(
            shape="sphere", segments=4, position=(0, 0, -2), rotation=(0, 20, 0), shading=shading
        )
        frame = render(objects=[ball], look={"dither": True})
        return len(np.unique(frame.pixels)) - 1, frame.stats.primitives

    colors, faces = shades("flat")

    assert 1 < colors <= faces < shades("smooth")[0]


def test_a_point_light_makes_a_pool_in_the_middle_of_one_large_quad():
    light = {"position": (0, 0, -9), "range": 4}
    row = levels(render(objects=[wall(10, 300, lit=True)], lights=[light], ambient=DARK))[120, :, 0]
    distance = np.hypot((np.arange(320) - 160) * 10 / focal_px(), 1)

    assert np.abs(row - 31.5 * np.maximum(1 - distance / 4, 0) / distance).max() < 6
    assert not row[:50].any()


@pytest.mark.parametrize("depth", ["table", "buffer"])
@pytest.mark.parametrize("keys", [{"color": "#606060"}, {"texture": plain_texture((96, 96, 96))}])
@pytest.mark.parametrize(
    ("blend", "level"),
    [("average", 14), ("add", 28), ("subtract", 4), ("add_quarter", 19), ("opaque", 12)],
)
def test_the_blend_modes_are_the_consoles(blend, level, keys, depth):
    objects = [
        wall(3, blend=blend, **keys),
        wall(4, color="#808080"),
        wall(5, 9, color="red", blend="add"),
    ]

    assert centre(render(objects=objects, look={"depth": depth})) == (level,) * 3


def test_solid_black_stays_solid_and_clear_texels_are_holes():
    picture = levels(
        render(objects=[wall(3, texture=fence_texture((0, 0, 0)))], background="white")
    )

    assert (picture[60:180, 100:220] == 0).all(axis=2).mean() == pytest.approx(7 / 16, abs=0.06)


def test_color_tints_a_texture():
    assert centre(
        render(objects=[wall(3, texture=plain_texture((248, 248, 128)), color="#ff8080")])
    ) == (31, 15, 8)


def test_dither_is_a_switch():
    def colors(dither):
        return len(
            np.unique(render(objects=[wall(1, 9, color="#818181")], look={"dither": dither}).pixels)
        )

    assert (colors(False), colors(True)) == (1, 2)


def test_a_scrolling_texture_moves_right_by_whole_textures_a_second():
    def stripes(frame):
        row = levels(render(frame, objects=[wall(3, texture=STRIPES, scroll=(0.25, 0))]))[120]
        return row[[108, 143, 178, 212]]

    assert np.array_equal(stripes(0), STRIPES[0] >> 3)
    assert np.array_equal(stripes(30), np.roll(STRIPES[0] >> 3, 1, axis=0))


def test_a_flipbook_shows_one_whole_page_at_a_time():
    book = wall(
        3,
        texture=STRIPES.reshape(2, 2, 3),
        flipbook={"columns": 2, "rows": 2, "count": 3, "fps": 10},
    )
    for frame, page in [(0, 0), (2, 0), (3, 1), (6, 2), (9, 0)]:
        assert (
            levels(render(frame, objects=[book]))[52:188, 92:228] == STRIPES[0, page] >> 3
        ).all()


@pytest.mark.parametrize("yaw", [0, 77])
def test_chrome_takes_its_texel_from_the_normal_as_the_camera_sees_it(yaw):
    texture = STRIPES.reshape(2, 2, 3)
    ball = psxr.Object(
        shape="sphere",
        position=(0, 0, -2),
        rotation=(0, yaw, 0),
        texture=texture,
        chrome=True,
        lit=False,
    )

    assert np.array_equal(levels(render(objects=[ball]))[[100, 140]][:, [140, 180]], texture >> 3)


def test_lights_saved_in_a_model_move_with_it_and_replace_the_default_pair():
    lights = [
        ModelLight("sun", "directional", (0, 0, 0), (0, -1, 0), (255, 0, 0), 2000, None),
        ModelLight("moon", "directional", (0, 0, 0), (0, -1, 0), (0, 255, 0), 1000, None),
        ModelLight("bulb", "point", (0, 1, 0), (0, 0, 0), (0, 0, 255), 50, 4),
    ]
    model = dataclasses.replace(Model.from_mesh(psxr.assets.plane(2, 2)), lights=tuple(lights))
    thing = psxr.Object(model=model, position=(0, 0, -3), rotation=(90, 0, 0), model_lights=True)

    assert centre(render(objects=[thing], ambient=DARK)) == pytest.approx((31, 15, 23), abs=1)
