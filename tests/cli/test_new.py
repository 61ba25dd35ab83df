import json
import tomllib

import jsonschema
import numpy as np
import pytest

import psxr
from psxr.scene.schema.export import json_schema
from psxr.starter import example_files, starter_files, write_project
from tests.support import ROOT, run_psxr

SCENES = sorted((ROOT / "scenes").rglob("*.toml"))


def picture(path):
    return psxr.Renderer(psxr.load(path)).render(20).pixels


def test_the_starter_renders_and_is_never_overwritten(tmp_path):
    assert run_psxr("new", tmp_path / "my scene").returncode == 0
    scene = tmp_path / "my scene/scene.toml"
    assert len(np.unique(picture(scene))) > 50

    scene.write_text("mine")
    again = run_psxr("new", tmp_path / "my scene", "--example", "street")

    assert (again.returncode, scene.read_text()) == (2, "mine")
    assert "scene.toml: is there already" in again.stderr
    assert not (tmp_path / "my scene/models").exists()


def test_a_starter_from_a_model_keeps_its_name_as_text(tmp_path):
    model = tmp_path / "it's $subject é #1.obj"
    model.write_text("v 0 0 0\nv 9 0 0\nv 0 9 0\nf 1 2 3\n")
    scene = psxr.load(write_project(tmp_path / "new", starter_files(tmp_path / "new", model)))

    assert scene["subject"].model == f"../{model.name}"
    assert scene["subject"].position == (0, 1, 0)


@pytest.mark.parametrize("path", SCENES, ids=lambda path: path.stem)
def test_a_copied_example_draws_the_same_and_fits_its_schema(tmp_path, path):
    copy = write_project(tmp_path, example_files(path.stem))
    schema = json.loads((tmp_path / "scene.schema.json").read_text())

    assert np.array_equal(picture(copy), picture(path))
    jsonschema.Draft7Validator(schema).validate(tomllib.loads(copy.read_text("utf-8")))


def test_a_mistyped_example_gets_a_suggestion():
    with pytest.raises(psxr.Error, match="did you mean 'street'"):
        example_files("stret")


@pytest.mark.parametrize(
    "table", [{"fsp": 30}, {"size": [0, 240]}, {"object": [{"position": [1, 2]}]}]
)
def test_the_schema_catches_mistakes(table):
    jsonschema.Draft7Validator.check_schema(json.loads(json.dumps(json_schema())))

    assert not jsonschema.Draft7Validator(json_schema()).is_valid(table)
