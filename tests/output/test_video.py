import subprocess
import sys

import av
import numpy as np
import pytest

import psxr
from tests.output.samples import ROOT, rendered

FORMATS = ["a.mp4", "a.webm"]


def decode(path, pixel_format="rgb24"):
    with av.open(path) as container:
        frames = container.decode(video=0)
        return [frame.to_ndarray(format=pixel_format) for frame in frames], container.duration / 1e6


@pytest.mark.parametrize("name", FORMATS)
@pytest.mark.parametrize("fps", [30, 23.976, 60])
def test_a_video_has_every_frame_in_its_true_colours_and_the_right_length(load, out, name, fps):
    scene = load(fps=fps)
    psxr.save(scene, out / name, scale=4)
    frames, seconds = decode(out / name)

    assert len(frames) == scene.frame_count
    assert seconds == pytest.approx(scene.frame_count / fps, abs=0.002)
    errors = np.array(frames, float) - rendered(scene, scale=4)
    assert np.sqrt(np.mean(errors**2, axis=(1, 2, 3))).max() < 3


@pytest.mark.parametrize("name", FORMATS)
def test_colours_are_stored_and_tagged_as_limited_range_bt709(load, out, name):
    psxr.save(load(background="#ff0000"), out / name, scale=2)
    with av.open(out / name) as container:
        stream = container.streams.video[0].codec_context
        corner = [bytes(plane)[0] for plane in next(container.decode(video=0)).planes]

        assert corner == pytest.approx([63, 102, 240], abs=1)  # BT.601's red is 81, 90, 240.
        assert stream.colorspace == stream.color_primaries == stream.color_trc == 1
        assert (stream.color_range, stream.pix_fmt) == (1, "yuv420p")


@pytest.mark.parametrize(
    ("size", "expected"),
    [((320, 240), (1280, 960)), ((320, 180), (1920, 1080)), ((180, 320), (1080, 1920))],
)
def test_an_mp4_is_what_phones_play(load, out, size, expected):
    psxr.save(load(size=size), out / "a.mp4", frames=range(2))
    data = (out / "a.mp4").read_bytes()
    with av.open(out / "a.mp4") as container:
        stream = container.streams.video[0].codec_context

        assert (stream.width, stream.height) == expected
        assert (stream.name, stream.profile) == ("h264", "High")
        assert stream.level <= 42
    assert data.index(b"moov") < data.index(b"mdat")


@pytest.mark.parametrize("name", FORMATS)
def test_odd_sides_are_padded_and_not_stretched(load, out, name):
    scene = load(size=[47, 35])

    assert psxr.save(scene, out / name, scale=3).size == (142, 106)
    frames = np.array(decode(out / name)[0], float)
    assert frames.shape == (12, 106, 142, 3)
    assert np.abs(frames[:, :-1, :-1] - rendered(scene, scale=3)).mean() < 3


def test_webm_keeps_alpha(load, out):
    scene = load(background="transparent")
    psxr.save(scene, out / "a.webm", scale=2)
    decoder = av.CodecContext.create("libvpx-vp9", "r")  # FFmpeg's own ignores alpha.
    with av.open(out / "a.webm") as container:
        frames = [frame for packet in container.demux(video=0) for frame in decoder.decode(packet)]
    alpha = np.array([frame.to_ndarray(format="rgba")[..., 3] for frame in frames])

    assert np.array_equal(alpha > 127, np.array(rendered(scene, scale=2))[..., 3] > 127)


def test_mp4_says_that_it_drops_alpha(load, out):
    [note] = psxr.save(load(background="transparent"), out / "a.mp4", scale=2).notes

    assert "no transparency" in note
    assert decode(out / "a.mp4")[0][0][0, 0].max() <= 1


@pytest.mark.parametrize("name", FORMATS)
def test_a_file_does_not_depend_on_the_threads(load, out, name):
    for jobs in (1, 3):
        psxr.save(load(), out / str(jobs) / name, jobs=jobs, scale=4)

    assert (out / "1" / name).read_bytes() == (out / "3" / name).read_bytes()


def test_a_missing_library_or_encoder_is_reported_before_anything_is_drawn(load, out, monkeypatch):
    scene = load()
    monkeypatch.delattr(psxr.Renderer, "render")
    monkeypatch.setattr(av, "codecs_available", set())
    with pytest.raises(psxr.Error, match="without the libx264 encoder"):
        psxr.save(scene, out / "a.mp4")
    monkeypatch.setitem(sys.modules, "av", None)
    with pytest.raises(psxr.Error, match=r"pip install av"):
        psxr.save(scene, out / "a.webm")

    assert not out.exists()


@pytest.mark.skipif(sys.platform != "linux", reason="reads memory in Linux's units")
@pytest.mark.parametrize("name", FORMATS)
def test_memory_stays_flat(load, out, name):
    psxr.save(load(), out / name)  # So that the compiler's memory does not hide the encoder's.
    script = """
import resource, sys, psxr
def report(done, total):
    if done in (100, total):
        print(int(open("/proc/self/statm").read().split()[1]) * resource.getpagesize())
psxr.save(psxr.load(sys.argv[1], {"seconds": 20}), sys.argv[2], scale=6, progress=report)
"""
    command = [sys.executable, "-c", script, load().source, out / name]
    early, late = map(int, subprocess.check_output(command, cwd=ROOT).split())

    assert late - early < 500 * 288 * 216 * 1.5 / 4  # A quarter of the frames between.
