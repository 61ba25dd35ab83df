import numpy as np
import pytest

import psxr
from tests.pipeline import reference
from tests.support import MAGENTA, centre, checker, levels, render, wall

MODELS = [
    "kenney-truck/vehicle-truck-red.glb",
    "kaykit-taxi/car_taxi.obj",
    "kaykit-knight/Knight.glb",
    "kenney-city/building-small-c.glb",
    "obj-vertex-colours/synthetic_color_suzanne_0_obj.obj",
]


def disagreement(mesh, eye, target, depth="buffer", reach=1):
    frame = render(
        objects=[psxr.Object(model=mesh, lit=False)],
        cameras=[{"position": eye, "look_at": target}],
        look={"depth": depth},
        background=MAGENTA,
    )
    expected = reference.draw(mesh, eye, target)
    return reference.share_that_disagrees(frame, expected, (255, 0, 255), reach)


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("way", [(0.6, 0.5, 0.7), (-0.9, 0.2, -0.4)])
def test_real_models_agree_with_a_floating_point_renderer(shared, name, way):
    mesh = psxr.load_model(shared / "models" / name).mesh
    low, high = mesh.positions.min(axis=0), mesh.positions.max(axis=0)
    target = (low + high) / 2

    assert disagreement(mesh, target + np.multiply(way, np.linalg.norm(high - low)), target) < 0.01


def crossing_triangles():
    rng = np.random.default_rng(5)
    points = rng.uniform(-1, 1, (60, 3))
    colors = rng.integers(0, 200, (20, 3)).repeat(3, axis=0)
    material = psxr.Material(double_sided=True)
    return psxr.mesh_from_arrays(
        points, np.arange(60).reshape(20, 3), colors=colors, material=material
    )


def test_faces_that_cross_need_the_buffer():
    view = (0, 0.5, 3), (0, 0, 0)

    assert disagreement(crossing_triangles(), *view, "buffer") < 0.003
    assert disagreement(crossing_triangles(), *view, "table") > 0.02


@pytest.mark.parametrize("yaw", range(-60, 61, 15))
@pytest.mark.parametrize("shape", ["plane", "box"])
def test_a_sign_two_millimetres_off_a_wall_does_not_fight_with_it(shape, yaw):
    def sign_pixels(*objects):
        camera = {"target": (0, 0, -3), "distance": 3, "orbit": (17, yaw)}
        frame = render(objects=objects, cameras=[camera], look={"depth": "buffer"})
        return np.count_nonzero(levels(frame)[..., 0] == 31)

    sign = wall(2.998, 0.7, color="red")

    behind = psxr.Object(shape="box", size=2, position=(0, 0, -4), color="blue")

    assert sign_pixels(
        behind if shape == "box" else wall(3, color="blue"), sign
    ) >= 0.98 * sign_pixels(sign)


@pytest.mark.parametrize("depth", ["table", "buffer"])
def test_sort_bias_moves_an_object_behind_or_in_front(depth):
    def seen(bias):
        objects = [wall(3, color="red", sort_bias=bias), wall(3.1, color="blue")]
        return centre(render(objects=objects, look={"depth": depth}))

    assert seen(0) == (31, 0, 0)
    assert seen(0.2) == (0, 0, 31)


def test_a_repeating_floor_shows_the_right_texels_but_for_warp():
    corners = np.array([(0, 0), (0, 1), (1, 1), (1, 0)])
    points = np.insert(corners * 6.0 - 3, 1, 0, axis=1)
    material = psxr.Material(
        texture=psxr.assets.Texture("checker", np.insert(checker(), 3, 255, axis=2))
    )
    floor = psxr.mesh_from_arrays(points, [range(4)], uvs=corners * 9 - 2.25, material=material)

    assert disagreement(floor, (1, 3, 5), (0, 0, 0), reach=4) < 0.002
    assert disagreement(floor, (1, 3, 5), (0, 0, 0), reach=0) > 0.02  # Some warp is the look.


@pytest.mark.parametrize("yaw", [10, 35, 70])
def test_the_hidden_sides_of_tiles_that_touch_stay_hidden(yaw):
    tile = psxr.assets.box(1, 0.5, 1)
    tile.colors[tile.normals[:, 1] < 1] = 0
    tiles = psxr.Object(
        model=tile,
        position=(-10, 0, -10),
        repeat={"count": (21, 1, 21), "step": (1, 0, 1)},
        lit=False,
    )
    camera = {"target": (0, 0, 0), "distance": 5, "orbit": (37, yaw), "fov": 30}

    assert (
        render(objects=[tiles], cameras=[camera], look={"depth": "buffer"}).rgb.all(axis=2).mean()
        > 0.999
    )
