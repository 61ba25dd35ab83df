"""Time the model readers and the animator. Run from the project's root:

python -m bench.importers
"""

import io
import json
import struct
import tempfile
import time
from fractions import Fraction
from pathlib import Path

import numpy as np
import trimesh

from psxr.assets import Animator, Lattice, Playback, Step, load_model

KNIGHT = Path(__file__).parents[2] / "shared/models/kaykit-knight/Knight.glb"
REPEATS = 3
POSES = 1000


def terrain(triangles):
    """Rolling ground with normals and UVs, as (positions, normals, uvs, faces)."""
    side = round((triangles / 2) ** 0.5) + 1
    x, z = np.mgrid[:side, :side].reshape(2, -1) / 10
    positions = np.stack([x, np.sin(x) * np.cos(z), z], axis=1)
    normals = np.stack([-np.cos(x) * np.cos(z), np.ones_like(x), np.sin(x) * np.sin(z)], axis=1)
    normals /= np.linalg.norm(normals, axis=1, keepdims=True)
    cells = np.arange(side * side).reshape(side, side)[:-1, :-1].reshape(-1, 1)
    faces = cells + np.array([0, 1, side, side, 1, side + 1])
    return positions, normals, positions[:, ::2] / x.max(), faces.reshape(-1, 3)


def as_obj(positions, normals, uvs, faces):
    text = io.BytesIO()
    np.savetxt(text, positions, "v %.6f %.6f %.6f")
    np.savetxt(text, uvs, "vt %.6f %.6f")
    np.savetxt(text, normals, "vn %.4f %.4f %.4f")
    np.savetxt(text, np.repeat(faces + 1, 3, axis=1), "f" + " %d/%d/%d" * 3)
    return text.getvalue()


def as_glb(positions, normals, uvs, faces):
    arrays = [each.astype("<f4") for each in (positions, normals, uvs)]
    arrays.append(faces.astype("<u4").reshape(-1, 1))
    binary, views, accessors = b"", [], []
    for array, kind in zip(arrays, ("VEC3", "VEC3", "VEC2", "SCALAR"), strict=True):
        component = 5125 if kind == "SCALAR" else 5126
        accessors.append(
            {
                "bufferView": len(views),
                "componentType": component,
                "count": len(array),
                "type": kind,
            }
        )
        views.append({"buffer": 0, "byteOffset": len(binary), "byteLength": array.nbytes})
        binary += array.tobytes()
    primitive = {"attributes": {"POSITION": 0, "NORMAL": 1, "TEXCOORD_0": 2}, "indices": 3}
    root = {
        "asset": {"version": "2.0"},
        "scenes": [{"nodes": [0]}],
        "nodes": [{"mesh": 0}],
        "meshes": [{"primitives": [primitive]}],
        "accessors": accessors,
        "bufferViews": views,
        "buffers": [{"byteLength": len(binary)}],
    }
    text = json.dumps(root).encode()
    text += b" " * (-len(text) % 4)
    chunks = struct.pack("<I4s", len(text), b"JSON") + text
    chunks += struct.pack("<I4s", len(binary), b"BIN") + binary
    return struct.pack("<4sII", b"glTF", 2, 12 + len(chunks)) + chunks


def best_seconds(work, *arguments):
    """The least CPU time of a few runs, which leaves out compiling."""
    times = []
    for _ in range(REPEATS):
        start = time.thread_time()
        work(*arguments)
        times.append(time.thread_time() - start)
    return min(times)


def time_loading(folder):
    print(f"{'format':8}{'triangles':>12}{'MB':>8}{'psxr s':>10}{'trimesh s':>12}")
    for suffix, encode in (("glb", as_glb), ("obj", as_obj)):
        for triangles in (250_000, 1_000_000):
            ground = terrain(triangles)
            path = folder / f"terrain.{suffix}"
            megabytes = path.write_bytes(encode(*ground)) / 1e6
            ours, theirs = best_seconds(load_model, path), best_seconds(trimesh.load, path)
            print(f"{suffix:8}{len(ground[3]):12,}{megabytes:8.1f}{ours:10.3f}{theirs:12.3f}")


def time_knight():
    model = load_model(KNIGHT)
    setup = model, Playback((Step("Walking_A"),)), Lattice.around(model.mesh.positions)
    animator = Animator(*setup)
    positions = np.empty(model.mesh.positions.shape, np.int32)
    normals = np.empty(positions.shape, np.int16)

    def walk():
        for frame in range(POSES):
            animator.pose(Fraction(frame, 60), positions, normals)

    print(f"knight: load {best_seconds(load_model, KNIGHT) * 1e3:.1f} ms", end=", ")
    print(f"prepare a clip {best_seconds(Animator, *setup) * 1e3:.1f} ms", end=", ")
    print(f"pose {len(positions):,} vertices {best_seconds(walk) / POSES * 1e3:.3f} ms")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        time_loading(Path(scratch))
    if KNIGHT.exists():
        time_knight()
