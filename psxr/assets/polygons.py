"""Polygons of any size, cut into the console's triangles and quads."""

import numpy as np
from numpy.typing import NDArray

from psxr.assets.limits import MAX_FACE_CORNERS, MAX_TRIANGLES, check_limit
from psxr.assets.mesh import NO_CORNER
from psxr.assets.space import Floats, dot

Indices = NDArray[np.int32]

# From the order around a quad's edge to Z order, for each choice of diagonal.
_ACROSS_0_2 = [1, 2, 0, 3]
_ACROSS_1_3 = [0, 1, 3, 2]


def split_polygons(positions: Floats, corners: Indices, sizes: Indices) -> tuple[Indices, Indices]:
    """Return faces in Z order, and the polygon that each came from.

    `corners` holds the vertices around each polygon in turn, and `sizes` how many each has.
    """
    check_limit(int(sizes.max(initial=0)), MAX_FACE_CORNERS, "corners in one face")
    check_limit(int(np.maximum(sizes - 2, 0).sum()), MAX_TRIANGLES, "triangles")
    starts = np.cumsum(sizes) - sizes
    counts = ((sizes == 3) | (sizes == 4)).astype(np.int32)
    cut_up = {}
    for polygon in np.flatnonzero(sizes > 4):
        outline = corners[starts[polygon] :][: sizes[polygon]]
        cut_up[polygon] = outline[_triangulate(positions[outline])]
        counts[polygon] = len(cut_up[polygon])

    owners = np.repeat(np.arange(len(sizes), dtype=np.int32), counts)
    sizes, starts = sizes[owners], starts[owners, None]
    faces = np.full((len(owners), 4), NO_CORNER, np.int32)
    faces[sizes == 3, :3] = corners[starts[sizes == 3] + np.arange(3)]
    faces[sizes == 4] = _in_z_order(positions, corners[starts[sizes == 4] + np.arange(4)])
    if cut_up:
        faces[sizes > 4, :3] = np.concatenate([*cut_up.values()])
    return faces, owners


def _in_z_order(positions: Floats, quads: Indices) -> Indices:
    """Fold each quad from its first corner, as other programs do, unless that line is outside."""
    origin = positions[quads[:, 0]]
    before, diagonal, after = (positions[quads[:, corner]] - origin for corner in (1, 2, 3))
    outside = dot(np.cross(before, diagonal), np.cross(diagonal, after)) < 0
    return np.where(outside[:, None], quads[:, _ACROSS_1_3], quads[:, _ACROSS_0_2])


def _triangulate(outline: Floats) -> NDArray[np.uint32]:
    """Cover a polygon, which may be concave, with triangles that are wound as it is."""
    import mapbox_earcut

    outline = outline - outline[0]
    normal = np.cross(outline[:-1], outline[1:]).cumsum(axis=0)[-1]
    axis = int(np.abs(normal).argmax())
    flat = np.ascontiguousarray(outline[:, [(axis + 1) % 3, (axis + 2) % 3]])
    ends = np.array([len(flat)], np.uint32)
    triangles = np.asarray(mapbox_earcut.triangulate_float64(flat, ends)).reshape(-1, 3)
    # The library winds every triangle anticlockwise, whichever way the outline runs.
    return triangles[:, ::-1] if normal[axis] < 0 else triangles
