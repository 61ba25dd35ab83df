"""A floating-point, perspective-correct, depth-buffered renderer that shares no code with psxr."""

import numpy as np

from tests.support import focal_px


def triangles_of(mesh):
    """(corner indices, material) for each triangle."""
    quads = mesh.faces[:, 3] >= 0
    corners = np.concatenate([mesh.faces[:, :3], mesh.faces[quads][:, [2, 1, 3]]])
    return zip(corners, [*mesh.face_materials, *mesh.face_materials[quads]], strict=True)


def draw(mesh, eye, target, size=(320, 240), fov=60):
    """Return RGB, with NaN where nothing is. Every vertex must be in front of the eye."""
    width, height = size
    back = np.subtract(eye, target) / np.linalg.norm(np.subtract(eye, target))
    right = np.cross((0, 1, 0), back) / np.linalg.norm(np.cross((0, 1, 0), back))
    x, y, z = np.array([right, np.cross(back, right), back]) @ (mesh.positions - eye).T
    nearness = -1 / z
    sx = width / 2 + x * nearness * focal_px(height, fov)
    sy = height / 2 - y * nearness * focal_px(height, fov)
    picture, nearest = np.full((height, width, 3), np.nan), np.zeros((height, width))
    for corners, index in triangles_of(mesh):
        material, (x0, x1, x2), (y0, y1, y2) = mesh.materials[index], sx[corners], sy[corners]
        area = (x1 - x0) * (y2 - y0) - (x2 - x0) * (y1 - y0)
        if area == 0 or (area > 0 and not material.double_sided):
            continue
        rows, columns = np.mgrid[_span(sy[corners], height), _span(sx[corners], width)].reshape(
            2, -1
        )
        dx, dy = columns + 0.5 - x0, rows + 0.5 - y0
        second, third = (
            (dx * (y2 - y0) - dy * (x2 - x0)) / area,
            (dy * (x1 - x0) - dx * (y1 - y0)) / area,
        )
        weights = np.stack([1 - second - third, second, third], axis=1) * nearness[corners]
        total = weights.sum(axis=1)
        wins = (weights >= 0).all(axis=1) & (total > nearest[rows, columns])
        weights, at = weights[wins] / total[wins, None], (rows[wins], columns[wins])
        color = weights @ mesh.colors[corners] * np.divide(material.color, 255)
        if material.texture:
            rgba = material.texture.rgba
            u, v = (weights @ mesh.uvs[corners] % 1 * rgba.shape[1::-1]).astype(int).T
            color *= rgba[v % len(rgba), u % rgba.shape[1], :3] / 255
        picture[at], nearest[at] = color, total[wins]
    return picture


def _span(values, limit):
    return slice(int(np.clip(values.min(), 0, limit)), int(np.clip(values.max() + 1, 0, limit)))


def share_that_disagrees(frame, expected, background, reach=1, tolerance=20):
    """Of the expected model's pixels, those unlike anything within `reach` pixels of them."""
    covered = ~np.isnan(expected[..., 0])
    padded = np.pad(
        np.where(covered[..., None], expected, background), [(reach,), (reach,), (0,)], "edge"
    )
    around = np.lib.stride_tricks.sliding_window_view(padded, (2 * reach + 1,) * 2, axis=(0, 1))
    errors = np.abs(around - frame.rgb[..., None, None]).max(axis=2).min(axis=(2, 3))
    return np.count_nonzero(errors > tolerance) / np.count_nonzero(covered)
