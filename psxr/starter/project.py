"""Write a new project's files without touching any that are there."""

import json
import os
from pathlib import Path

from psxr.errors import Error
from psxr.output.files import make_folder, write_whole
from psxr.scene.schema.export import json_schema

SCENE = "scene.toml"

_SCHEMA = "scene.schema.json"


def write_project(folder: Path, files: dict[str, bytes]) -> Path:
    """Write the files, with a schema for editors, and return the scene's path."""
    files = {_SCHEMA: json.dumps(json_schema(), indent=1).encode(), **files}
    files[SCENE] = f"#:schema ./{_SCHEMA}\n".encode() + files.pop(SCENE)
    for name in reversed(files):
        if os.path.lexists(folder / name):
            raise Error(f"{folder / name}: is there already; choose another folder")
    for name, data in files.items():
        make_folder((folder / name).parent)
        write_whole(folder / name, data)
    return folder / SCENE
