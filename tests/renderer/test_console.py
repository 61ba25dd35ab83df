import pytest

import psxr
from tests.support import centre, checker, plain_texture, render, wall


def tiles(count, **keys):
    repeat = {"count": (count // 50, 50, 1), "step": (0.1, 0.1, 0)}
    return wall(9, 0.1, position=(-3, -2, -9), texture=checker(), repeat=repeat, **keys)


def floor(near):
    return psxr.Object(shape="plane", size=(2, 30), position=(0, -1, -near - 15), texture=checker())


def test_2400_textured_quads_fit_and_a_full_arena_names_the_frame_the_bytes_and_the_heaviest():
    assert render(objects=[tiles(2400)], profile="console").stats.arena_bytes == 2400 * 52
    message = r"frame 7: needs 127,400 bytes .* holds 125,000.*"
    message += r"object\[1\] crowd \(124,800\), object\[0\] \(2,600\)"
    with pytest.raises(psxr.Error, match=message):
        render(7, objects=[tiles(50), tiles(2400, name="crowd")], profile="console")


def test_only_faces_within_5_86_m_are_split():
    assert render(objects=[floor(5.8)], profile="console").stats.split == 1
    assert render(objects=[floor(5.9)], profile="console").stats.split == 0
    assert render(objects=[floor(5.9)]).stats.split == 1


def test_faces_stay_whole_when_the_arena_runs_low():
    renderer = psxr.Renderer(
        psxr.Scene(
            objects=[floor(2), tiles(2400)], profile="console", cameras=[{"position": (0, 0, 0)}]
        )
    )
    stats = renderer.render(0).stats

    assert renderer.demand(0).stats.arena_bytes > 125_000
    assert (stats.split, stats.primitives) == (0, 2401)


def test_nothing_is_cut_so_the_gpu_drops_a_face_that_is_too_large():
    huge = wall(6, 100)

    assert centre(render(objects=[huge], profile="console")) == (0, 0, 0)
    assert centre(render(objects=[huge])) == (31, 31, 31)


def test_textures_keep_clear_of_both_frame_buffers():
    vram = render(objects=[wall(3, texture=checker(256))], profile="console").vram

    assert vram.shape == (512, 1024)
    assert not vram[240:480, :320].any()


def test_there_are_40_sprites():
    sprites = [psxr.Sprite(image=plain_texture((99, 99, 99))) for _ in range(41)]

    assert render(sprites=sprites[:40], profile="console").pixels[0, 0]
    with pytest.raises(psxr.Error, match="frame 0: shows 41 sprites"):
        render(sprites=sprites, profile="console")


def test_there_is_no_depth_buffer():
    with pytest.raises(psxr.Error, match=r"look\.depth: the console has no depth buffer"):
        psxr.Scene(profile="console", look={"depth": "buffer"})
