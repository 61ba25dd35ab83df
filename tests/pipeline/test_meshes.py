import numpy as np
import pytest

import psxr
from tests.support import box_of, centre, checker, focal_px, levels, render, wall

QUADRANTS = np.array([[(248, 0, 0), (0, 248, 0)], [(0, 0, 248), (248, 248, 0)]], np.uint8)


def test_a_square_lands_where_perspective_puts_it():
    left, top, right, bottom = box_of(
        render(objects=[wall(4, position=(1, 0.5, -4))]).rgb.any(axis=2)
    )
    scale = focal_px() / 4

    assert (left, right + 1) == pytest.approx((160, 160 + 2 * scale), abs=1)
    assert (top, bottom + 1) == pytest.approx((120 - 1.5 * scale, 120 + 0.5 * scale), abs=1)


def test_a_texture_is_upright_and_not_mirrored():
    picture = levels(render(objects=[wall(3, texture=QUADRANTS)]))

    assert np.array_equal(picture[[90, 150]][:, [130, 190]], QUADRANTS >> 3)


def test_rotation_turns_about_z_then_x_then_y():
    # +X goes to +Y, then to +Z, then to +X again.
    speck = psxr.mesh_from_arrays(
        np.add([(0, 0, 0), (0.1, 0, 0), (0, 0.1, 0), (0, 0, 0.1)], (1, 0, 0)),
        [(0, 1, 2), (0, 2, 3), (0, 3, 1)],
    )
    thing = psxr.Object(model=speck, position=(0, 0, -4), rotation=(90, 90, 90), double_sided=True)
    left, top, _, _ = box_of(render(objects=[thing]).rgb.any(axis=2))

    assert (left, top) == pytest.approx((160 + focal_px() / 4, 118), abs=6)


def test_faces_are_counted_by_how_they_were_dropped():
    strip = [(x, y, -3) for x in (-0.5, 0.5, 50, 51) for y in (0.5, -0.5)]
    objects = [
        psxr.Object(model=psxr.mesh_from_arrays(strip, [(0, 1, 3, 2), (4, 5, 7, 6)])),
        psxr.Object(shape="box", position=(0, 0, 9)),
        psxr.Object(shape="box", position=(0, 0, -9)),
    ]
    stats = render(objects=objects).stats

    assert (stats.faces, stats.culled, stats.rejected, stats.back_faces) == (14, 6, 1, 5)
    assert (stats.rejections, stats.primitives, stats.buckets) == (12, 2, 2)


def test_a_face_with_every_corner_off_screen_is_not_rejected():
    assert render(objects=[wall(1, 50)]).rgb.all()


def test_culling_turns_with_the_object():
    far_from_origin = psxr.mesh_from_arrays([(99, 1, 0), (99, -1, 0), (99, 0, 1)], [(0, 1, 2)])
    thing = psxr.Object(model=far_from_origin, rotation=(0, 90, 0), double_sided=True)

    assert render(objects=[thing]).stats.primitives == 1


@pytest.mark.parametrize(("keys", "drawn"), [({}, False), ({"double_sided": True}, True)])
def test_back_faces_are_drawn_only_if_double_sided(keys, drawn):
    thing = psxr.Object(shape="plane", position=(0, 0, -3), rotation=(-90, 0, 0), **keys)

    assert render(objects=[thing]).rgb.any() == drawn


def test_a_mirrored_object_is_not_inside_out():
    def ball(scale):
        return levels(
            render(objects=[psxr.Object(shape="sphere", position=(0, 0, -2), scale=scale)])
        )

    assert np.abs(ball((-1, 1, 1)) - ball(1)).mean() < 0.1


def test_scale_is_applied_before_vertices_are_rounded():
    tiny = psxr.assets.box(1e-6, 1e-6, 1e-6)
    pictures = [
        render(objects=[psxr.Object(position=(0, 0, -3), rotation=(20, 30, 0), **keys)]).rgb
        for keys in ({"shape": "box"}, {"model": tiny, "scale": 1e6})
    ]

    assert (pictures[0] != pictures[1]).mean() < 0.002


def test_the_near_plane_is_within_10_cm():
    assert centre(render(objects=[wall(0.1)])) == (31, 31, 31)


def test_an_orthographic_view_keeps_sizes_at_any_depth():
    camera = {"position": (0, 0, 0), "projection": "orthographic", "height": 8}
    boxes = [
        box_of(render(objects=[wall(depth)], cameras=[camera]).rgb.any(axis=2))
        for depth in (1, 900)
    ]

    assert boxes == [(130, 90, 189, 149)] * 2


def test_wide_modes_keep_a_square_square_when_shown_at_4_to_3():
    frame = render(objects=[wall(4)], size=(640, 240), aspect=(4, 3))
    left, top, right, bottom = box_of(frame.rgb.any(axis=2))

    assert frame.pixel_aspect == 0.5
    assert (right + 1 - left) / 2 == pytest.approx(bottom + 1 - top, abs=1)


def test_a_coarser_snap_puts_corners_on_its_grid():
    left, top, right, bottom = box_of(render(objects=[wall(4.3)], look={"snap": 8}).rgb.any(axis=2))

    assert [edge % 8 for edge in (left, top, right + 1, bottom + 1)] == [0] * 4


def test_distant_repeats_fade_to_the_mean_color_and_not_to_a_false_pattern():
    texture = checker(colors=((248, 0, 0), (0, 0, 248)))
    picture = levels(render(objects=[wall(3, texture=texture, tile=5000)]))[60:180, 100:220]

    assert np.abs(picture - (15.5, 0, 15.5)).max() <= 1
