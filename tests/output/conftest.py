import pytest

import psxr
from tests.output.samples import write_scene


@pytest.fixture
def load(tmp_path):
    """Loads the sample scene, with changes."""
    path = write_scene(tmp_path / "source")
    return lambda **changes: psxr.load(path, changes)


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"
