import struct

import numpy as np
import pytest

from psxr.assets.textures import parse_tim, read_texture
from psxr.errors import Error

RED, GREEN, BLUE, CLEAR = [255, 0, 0, 255], [0, 255, 0, 255], [0, 0, 255, 255], [0, 0, 0, 0]


def block(x, y, rows):
    data = np.array(rows, "<u2")
    return struct.pack("<I4H", 12 + data.nbytes, x, y, *data.shape[::-1]) + data.tobytes()


def tim(flags, *blocks):
    return struct.pack("<II", 0x10, flags) + b"".join(blocks)


def padded(entries, count):
    return entries + [0] * (count - len(entries))


PALETTES = [padded([0, 0x001F, 0x03E0, 0x8000], 16), padded([0x7C00, 0x03E0, 0x001F, 0], 16)]
FILES = {
    4: tim(8, block(0, 480, PALETTES), block(640, 0, [[0x3210]])),
    8: tim(9, block(0, 480, [padded([0x001F, 0x7C00], 256)]), block(640, 0, [[0x0001]])),
    16: tim(2, block(640, 0, [[0x001F, 0x0000], [0x83E0, 0x8000]])),
    24: tim(3, block(640, 0, [[0x0201, 0x0403, 0x0605, 0]])),
}


@pytest.mark.parametrize(
    ("bits", "pixels"),
    [
        (4, [[CLEAR, RED, GREEN, [0, 0, 0, 255]]]),
        (8, [[BLUE, RED]]),
        (16, [[RED, CLEAR], [GREEN, [0, 0, 0, 255]]]),
        (24, [[[1, 2, 3, 255], [4, 5, 6, 255]]]),
    ],
)
def test_each_depth_decodes_and_is_written_back_unchanged(bits, pixels):
    assert read_texture(FILES[bits], "a").rgba.tolist() == pixels
    assert parse_tim(FILES[bits]).bits == bits
    assert parse_tim(FILES[bits]).to_bytes() == FILES[bits]


@pytest.mark.parametrize(
    ("rows", "position"), [(PALETTES, (0, 481)), ([PALETTES[0] + PALETTES[1]], (16, 480))]
)
def test_palettes_lie_in_rows_or_side_by_side(rows, position):
    texture = read_texture(tim(8, block(0, 480, rows), block(0, 0, [[0x3210]])), "a", palette=1)

    assert texture.rgba.tolist() == [[BLUE, GREEN, RED, CLEAR]]
    assert texture.tim.palette_position(1) == position


def test_a_missing_palette_number_lists_those_there_are():
    with pytest.raises(Error, match=r"a\.tim: there is no palette 2.*0 to 1"):
        read_texture(FILES[4], "a.tim", palette=2)


def test_indices_without_a_palette_are_grey():
    rgba = read_texture(tim(0, block(0, 0, [[0x00F0]])), "a").rgba

    assert rgba[0, :2].tolist() == [[0, 0, 0, 255], [255, 255, 255, 255]]


def test_a_wrong_length_field_is_ignored():
    data = FILES[16][:8] + struct.pack("<I", 9999) + FILES[16][12:]

    assert parse_tim(data).size == (2, 2)


def test_a_real_tim_has_its_size_positions_and_holes(shared):
    path = shared / "models/tim-4bit/ferris.tim"
    texture = read_texture(path, "ferris")

    assert texture.rgba.shape == (85, 128, 4)
    assert np.count_nonzero(texture.rgba[..., 3] == 0) == 282
    assert (texture.tim.image.x, texture.tim.image.y) == (320, 0)
    assert texture.tim.palette_position(0) == (320, 240)
    assert texture.tim.to_bytes() == path.read_bytes()


@pytest.mark.parametrize("bits", FILES)
def test_every_truncation_is_refused(bits):
    for length in range(len(FILES[bits])):
        with pytest.raises(Error, match=r"cut short|not a TIM"):
            parse_tim(FILES[bits][:length])


@pytest.mark.parametrize("bits", FILES)
def test_a_mutated_file_is_read_or_refused(bits, rng):
    outcomes = set()
    for _ in range(500):
        data = bytearray(FILES[bits])
        for place in rng.choice([*range(4, 20), *range(-16, 0)], rng.integers(1, 4)):
            data[place] = rng.choice([0, 1, 2, 3, 9, 255, rng.integers(256)])
        try:
            texture = read_texture(bytes(data), "a")
        except Error:
            outcomes.add("refused")
        else:
            outcomes.add("read")
            assert texture.rgba.shape == (*texture.tim.size[::-1], 4)
    assert outcomes == {"read", "refused"}
