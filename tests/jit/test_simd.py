"""Vectors and pointers, against numpy."""

import os
import subprocess
import sys

import numpy as np

from psxr.jit import inline, kernel, simd, subroutine
from psxr.jit.pointers import advance, load, pinned, pointer, store


@inline
def clamp(values, low, high):
    return simd.smallest(simd.largest(values, low), high)


@subroutine
def mix(a, b):
    return simd.where(a < b, a * b + 3 >> 2, clamp(a - b, 5, 999)) ^ (a & 77 | b << 3)


@kernel
def mix_arrays(a, b, out):
    first, second = load(simd.I16, pointer(a), 1), load(simd.I16, advance(pointer(b), 3), -2)
    store(pointer(out), 0, simd.convert(simd.I32, mix(first, second)))
    return simd.total(simd.where(first > second, first, simd.splat(simd.I16, 1)))


@kernel
def difference(values, i, j):
    return pointer(values)[i] - pointer(values)[j]


@kernel
def bit_ends(value):
    return simd.lowest_bit(value), simd.bit_length(value)


@kernel
def extremes(a, b, c):
    return simd.smallest(a, b, c), simd.largest(a, b)


@kernel
def join_halves(low, high, out):
    store(pinned(pointer(out)), 0, simd.join(simd.I16, simd.opaque(low), high))


def test_extremes_compare_integers_of_any_width_as_signed():
    assert extremes(np.uint32(0xFFFFFFFF), np.int16(-3), 7) == (-3, 0xFFFFFFFF)


def test_joined_halves_fill_the_lanes_from_the_lowest_bits():
    out = np.zeros(8, np.int16)

    join_halves(0x0004_0003_0002_0001, -1 << 16, out)

    assert out.tolist() == [1, 2, 3, 4, 0, -1, -1, -1]


def test_vectors_wrap_and_compare_like_numpy():
    a, b = np.random.default_rng(0).integers(-32768, 32768, (2, 9), np.int16)
    out = np.zeros(8, np.int32)

    total = mix_arrays(a, b, out)

    a, b = a[1:], b[1:]
    expected = np.where(a < b, a * b + 3 >> 2, np.clip(a - b, 5, 999)) ^ (a & 77 | b << 3)
    assert out.tolist() == expected.tolist()
    assert total == np.where(a > b, a, 1).sum(dtype=np.int16)


def test_pointers_read_unsigned_values_as_signed_integers():
    assert difference(np.array([1, 0xFFFFFFFF], np.uint32), 0, 1) == 1 - 0xFFFFFFFF


def test_bit_positions():
    assert [bit_ends(value) for value in (0, 0b10100, -1)] == [(64, 0), (2, 5), (0, 64)]


def test_pointers_are_checked_on_request(pytestconfig):
    script = """
import numpy as np, pytest
from tests.jit.test_simd import difference
assert difference(np.arange(3), 2, 0) == 2
for index in (-1, 3):
    with pytest.raises(IndexError):
        difference(np.arange(3), index, 0)
"""
    environment = {**os.environ, "NUMBA_BOUNDSCHECK": "1"}
    command = [sys.executable, "-c", script]
    subprocess.run(command, env=environment, cwd=pytestconfig.rootpath, check=True)
