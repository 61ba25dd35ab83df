"""What the tests ask of a mesh."""

import io

import numpy as np
from PIL import Image

from psxr.assets import NO_CORNER


def triangles(mesh):
    """Vertex numbers, with each quad as the console's two triangles."""
    quads = mesh.faces[mesh.faces[:, 3] != NO_CORNER]
    return np.concatenate([mesh.faces[:, :3], quads[:, [2, 1, 3]]])


def area_vectors(mesh):
    a, b, c = mesh.positions[triangles(mesh).T]
    return np.cross(b - a, c - a) / 2


def area(mesh):
    return np.linalg.norm(area_vectors(mesh), axis=1).sum()


def volume(mesh):
    """Positive only if the faces look outwards."""
    return (area_vectors(mesh) * mesh.positions[triangles(mesh)[:, 0]]).sum() / 3


def at(mesh, position):
    """The one vertex at a position."""
    (vertex,) = np.flatnonzero(np.isclose(mesh.positions, position).all(axis=1))
    return vertex


def contents(mesh):
    """Everything that decides the picture, in a form that can be compared."""
    arrays = mesh.positions, mesh.normals, mesh.uvs, mesh.colors, mesh.faces, mesh.face_materials
    looks = [(m.color, m.alpha, m.texture and m.texture.rgba.tolist()) for m in mesh.materials]
    return [array.tolist() for array in arrays], looks


def assert_sound(mesh):
    """The promises of Mesh, on which the pipeline's unchecked kernels rely."""
    count = len(mesh.positions)
    assert mesh.normals.shape == mesh.colors.shape == (count, 3)
    assert mesh.uvs.shape == (count, 2)
    assert np.isfinite(mesh.positions).all()
    assert np.isfinite(mesh.uvs).all()
    assert np.allclose(np.linalg.norm(mesh.normals, axis=1), 1, atol=1e-4)
    assert mesh.faces.dtype == mesh.face_materials.dtype == np.int32
    assert np.unique(triangles(mesh)).tolist() == list(range(count))
    assert 0 <= mesh.face_materials.min() <= mesh.face_materials.max() < len(mesh.materials)


def png(*rows):
    """An image file of RGBA pixels."""
    file = io.BytesIO()
    Image.fromarray(np.array(rows or [[(9, 8, 7, 255)]], np.uint8)).save(file, "PNG")
    return file.getvalue()
