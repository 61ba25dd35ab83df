"""STL files: bare triangles."""

import io

import numpy as np

from psxr.assets.files import Files, decode_text
from psxr.assets.limits import MAX_TRIANGLES, check_limit
from psxr.assets.model import Model
from psxr.assets.scans.library import failing_as
from psxr.assets.shapes import mesh_from_arrays
from psxr.errors import Error

_HEADER_BYTES, _TRIANGLE_BYTES = 84, 50


def read_stl(data: bytes, files: Files) -> Model:
    """Read a binary or text STL file. Its faces are flat, whatever normals it states."""
    from trimesh.exchange import stl

    # Binary files may begin with "solid" too, so only their length tells them apart.
    count = int.from_bytes(data[_HEADER_BYTES - 4 : _HEADER_BYTES], "little")
    length = _HEADER_BYTES + count * _TRIANGLE_BYTES
    with failing_as("STL"):
        if count and length <= len(data):
            check_limit(count, MAX_TRIANGLES, "triangles")
            loaded = stl.load_stl_binary(io.BytesIO(data[:length]))
        else:
            text = "\n".join(decode_text(data).splitlines()).lower()
            if text.rfind("endsolid") <= text.rfind("vertex"):
                raise Error("is cut short, or is not an STL file")
            loaded = stl.load_stl_ascii(io.BytesIO(text.encode(errors="replace")))
    bodies = loaded.get("geometry", {"": loaded}).values()
    corners = np.concatenate([np.empty((0, 3)), *(body["vertices"] for body in bodies)])
    if not len(corners) or len(corners) % 3:
        raise Error(f"has {len(corners)} corners, which do not make whole triangles")
    return Model.from_mesh(mesh_from_arrays(corners, np.arange(len(corners)).reshape(-1, 3)))
