import numpy as np
import pytest

import psxr
from tests.support import box_of, centre, focal_px, levels, render, wall

SCALE = focal_px() / 5  # Pixels a metre, where the emitters stand.


def emitter(**keys):
    return psxr.Emitter(**{"position": (0, 0, -5), "lit": False, **keys})


def ink(frame=0, **keys):
    return render(frame, emitters=[emitter(**keys)]).rgb.any(axis=2)


def metres(mask):
    """Left, top, right and bottom, with +Y up."""
    left, top, right, bottom = box_of(mask)
    return np.array([left - 160, 120 - top, right + 1 - 160, 120 - bottom - 1]) / SCALE


@pytest.mark.parametrize(
    ("keys", "frame", "alive"),
    [
        ({}, 0, 20),
        ({"start": 1}, 29, 0),
        ({"start": 1}, 45, 6),
        ({"start": 0, "stop": 1}, 75, 4),
        ({"visible": False}, 0, 0),
    ],
)
def test_rate_times_lifetime_particles_are_alive_between_start_and_stop(keys, frame, alive):
    assert render(frame, emitters=[emitter(rate=10, lifetime=2, **keys)]).stats.primitives == alive


def test_a_particle_follows_its_velocities_gravity_size_and_color():
    one = {
        "start": 0,
        "rate": 0.1,
        "lifetime": 4,
        "size": 0.2,
        "end_size": 0.6,
        "color": "#f80000",
        "end_color": "#0000f8",
    }
    one |= {"velocity": (1, 1, 0), "end_velocity": (-1, 1, 0), "gravity": (0, -1.5, 0)}
    frame = render(60, emitters=[emitter(**one)])

    # After 2 s: x = 2 - 2 * 2 / 4 and y = 2 - 1.5 * 2 * 2 / 2.
    assert metres(frame.rgb.any(axis=2)) == pytest.approx([0.8, -0.8, 1.2, -1.2], abs=0.03)
    assert levels(frame).max(axis=(0, 1)).tolist() == [15, 0, 15]


@pytest.mark.parametrize(("shape", "filled"), [("ring", 0), ("disc", 1), ("sphere", 1), ("box", 1)])
def test_particles_are_born_all_over_their_shape(shape, filled):
    mask = ink(shape=shape, extent=(2, 0, 2), rotation=(90, 0, 0), rate=30_000, size=0.05)

    assert metres(mask) == pytest.approx([-1, 1, 1, -1], abs=0.07)
    assert mask[115:125, 155:165].mean() == pytest.approx(filled, abs=0.02)
    assert mask[120 - 37, 160 - 37] == (shape == "box")


def test_the_seed_alone_decides_the_scatter():
    def scatter(seed):
        return ink(40, spread=(1, 1, 0), rate=50, seed=seed)

    assert np.array_equal(scatter(1), scatter(1))
    assert not np.array_equal(scatter(1), scatter(2))


def test_a_moving_emitter_leaves_its_particles_behind():
    keys = [{"time": 0, "position": (-2, 0, -5)}, {"time": 4, "position": (2, 0, -5)}]

    assert metres(ink(91, keys=keys, rate=100, lifetime=2))[::2] == pytest.approx(
        [-1.01, 1.08], abs=0.04
    )


def test_a_trail_follows_an_edit_to_its_keys():
    keys = [{"time": 0, "position": (-2, 0, -5)}, {"time": 4, "position": (2, 0, -5)}]
    smoke = emitter(keys=keys, rate=100, lifetime=2)
    renderer = psxr.Renderer(psxr.Scene(emitters=[smoke], cameras=[{"position": (0, 0, 0)}]))
    before = renderer.render(90).pixels

    smoke.keys[1].position = 2, 2, -5

    after = renderer.render(90).pixels
    assert not np.array_equal(after, before)
    assert np.array_equal(after, psxr.Renderer(renderer.scene).render(90).pixels)


def test_2d_particles_are_rectangles_of_at_least_a_pixel_even_at_the_top_left():
    frame = render(emitters=[emitter(mode="2d", rate=1, size=0.001)])

    assert np.count_nonzero(frame.pixels) == 1
    assert frame.stats.arena_bytes == 16
    assert ink(mode="2d", rate=1, size=1, position=(-160 / SCALE, 120 / SCALE, -5))[0, 0]


@pytest.mark.parametrize(("keys", "level"), [({}, 8), ({"fog_range": (1, 9)}, 15)])
def test_2d_particles_have_their_own_fog_that_is_linear_in_depth(keys, level):
    fog = {"mode": "simple", "color": "red", "near": 4, "far": 7.9}
    frame = render(emitters=[emitter(mode="2d", rate=1, color="black", **keys)], fog=fog)

    assert centre(frame) == (level, 0, 0)


@pytest.mark.parametrize("mode", ["2d", "3d"])
@pytest.mark.parametrize("depth", ["table", "buffer"])
def test_objects_billboards_and_particles_sort_together(mode, depth):
    frame = render(
        objects=[wall(4, 0.2, color="red"), wall(7, 5, color="white")],
        emitters=[emitter(mode=mode, rate=1, size=1, color="lime")],
        billboards=[psxr.Billboard(position=(0, 0, -6), size=2.5, color="blue", lit=False)],
        look={"depth": depth},
    )

    assert levels(frame)[120, [160, 175, 195, 220]].tolist() == [
        [31, 0, 0],
        [0, 31, 0],
        [0, 0, 31],
        [31] * 3,
    ]


@pytest.mark.parametrize("mode", ["2d", "3d"])
def test_a_particle_larger_than_the_gpu_can_draw_is_cut(mode):
    assert ink(mode=mode, rate=1, size=300).all()


def test_a_particle_scales_its_texture_and_plays_a_flipbook_once():
    pages = np.array([[(248, 0, 0), (0, 248, 0)]], np.uint8)
    keys = {"start": 0, "rate": 0.1, "size": 2, "texture": pages, "flipbook": {"columns": 2}}
    for frame, page in [(5, 0), (20, 1)]:
        assert (
            levels(render(frame, emitters=[emitter(**keys)]))[80:160, 120:200]
            == pages[0, page] >> 3
        ).all()


@pytest.mark.parametrize(("upright", "height"), [(False, 2), (True, 2 * np.cos(np.radians(35)))])
@pytest.mark.parametrize("yaw", [0, 100, 200])
def test_a_billboard_faces_the_screen_or_stays_upright(upright, height, yaw):
    camera = {"target": (0, 0, 0), "distance": 20, "orbit": (35, yaw), "fov": 15}
    frame = render(billboards=[psxr.Billboard(size=(1, 2), upright=upright)], cameras=[camera])
    left, top, right, bottom = box_of(frame.rgb.any(axis=2))

    assert np.divide((right + 1 - left, bottom + 1 - top), focal_px(fov=15) / 20) == pytest.approx(
        (1, height), abs=0.06
    )


def test_particles_repeat_after_their_period():
    keys = {"spread": (1, 1, 0), "rate": 50, "period": 2}

    assert np.array_equal(ink(0, **keys), ink(60, **keys))
    assert not np.array_equal(ink(0, **keys), ink(30, **keys))


def test_a_round_particle_of_one_pixel_still_shows():
    disc = np.pad(np.full((4, 4, 4), (248, 0, 0, 255), np.uint8), ((2, 2), (2, 2), (0, 0)))
    frame = render(emitters=[emitter(mode="2d", rate=1, size=0.001, texture=disc)])

    assert levels(frame).sum(axis=(0, 1)).tolist() == [31, 0, 0]
