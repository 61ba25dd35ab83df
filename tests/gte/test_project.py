import numpy as np
import pytest

import psxr
from psxr import gte

ARGUMENTS = {
    "vertices": [[100, -50, 0]],
    "rotation": np.eye(3, dtype=np.int16) * 4096,
    "translation": (0, 0, 512),
    "h": 256,
    "ofx": 160 << 16,
    "ofy": 120 << 16,
    "dqa": -256,
    "dqb": 1 << 24,
}


def project(**changes):
    return np.transpose(gte.project(**ARGUMENTS | changes)).tolist()


@pytest.mark.parametrize("dtype", [np.int16, np.uint16, np.int64])
def test_each_vertex_gets_a_pixel_a_depth_and_a_fog_amount(dtype):
    vertices = np.array([[100, -50, 0], [100, -52, 512]]).astype(dtype)
    assert project(vertices=vertices) == [[210, 95, 512, 2048], [185, 107, 1024, 3072]]


def test_no_vertices_give_empty_results():
    assert project(vertices=np.empty((0, 3), int)) == []


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("vertices", [1, 2, 3]),
        ("vertices", [[1, 2, 3], [1]]),
        ("vertices", [[0.5, 0, 0]]),
        ("vertices", [[70000, 0, 0]]),
        ("rotation", np.eye(4, dtype=int)),
        ("translation", (0, 0, 1 << 70)),
        ("h", None),
        ("dqb", 1 << 32),
    ],
)
def test_a_bad_argument_is_named(name, value):
    with pytest.raises(psxr.Error, match=f": {name} must"):
        project(**{name: value})
