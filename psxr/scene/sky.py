"""The sky, as a globe around the camera that is seen from inside."""

from dataclasses import replace

import numpy as np
from PIL import Image

from psxr.assets import Material, Mesh, Texture, Wrap, mesh_from_arrays
from psxr.assets.mesh import Color
from psxr.assets.messages import blaming
from psxr.assets.space import sin_cos
from psxr.scene.library import Library
from psxr.scene.schema import Sky
from psxr.scene.schema.values import rgb

_RADIUS = 1000
_SEGMENTS = 16
_STRIPS = 4  # A texture is at most 256 texels wide, so a panorama is cut into several.
_STRIP_SIZE = 256
_GRADIENT_ELEVATIONS = (90, 65, 45, 30, 18, 8, 0, -8, -18, -30, -45, -65, -90)
_GRADIENT_SPAN = 45  # Degrees from the horizon at which the top and bottom colours are reached.


def sky_mesh(sky: Sky, fog_color: Color, library: Library) -> Mesh:
    if sky.panorama is not None:
        with blaming("panorama"):
            texture = library.texture(sky.panorama)
        return library.once(("panorama", texture), lambda: _panorama(texture))
    horizon = np.array(rgb(sky.horizon or fog_color))
    top, bottom = np.array(rgb(sky.top)), np.array(rgb(sky.bottom)) if sky.bottom else horizon
    colors = []
    for elevation in _GRADIENT_ELEVATIONS:
        share = min(abs(elevation) / _GRADIENT_SPAN, 1)
        colors.append(
            horizon + ((top if elevation > 0 else bottom) - horizon) * share * (2 - share)
        )
    return _globe(
        np.array(_GRADIENT_ELEVATIONS), np.zeros(len(colors)), np.rint(colors).astype(int)
    )


def _panorama(texture: Texture) -> Mesh:
    height, width, _ = texture.rgba.shape
    # Square texels at the horizon. The first and last rows carry on to the poles.
    half_span = min(180 * height / width, 90)
    elevations = np.array([90, *(half_span * step / 4 for step in range(4, -5, -1)), -90])
    vs = (0.5 - elevations / (2 * half_span)).clip(0, 1)
    strip_width = min(-(-width // _STRIPS), _STRIP_SIZE)
    size = strip_width * _STRIPS, min(height, _STRIP_SIZE)
    pixels = np.asarray(Image.fromarray(texture.rgba).resize(size, Image.Resampling.BOX))
    materials = tuple(
        Material(texture=Texture(texture.name, strip.copy()), wrap=(Wrap.CLAMP, Wrap.CLAMP))
        for strip in np.split(pixels, _STRIPS, axis=1)
    )
    globe = _globe(elevations, vs, np.full((len(vs), 3), 255))
    strips = globe.uvs[globe.faces[:, :3], 0].mean(axis=1) // 2
    uvs = globe.uvs.copy()
    uvs[:, 0] %= 2
    return replace(globe, uvs=uvs, face_materials=strips.astype(np.int32), materials=materials)


def _globe(elevations: np.ndarray, vs: np.ndarray, colors: np.ndarray) -> Mesh:
    """Rings of quads. In strip n, u runs from 2n to 2n + 1, so that strips share no vertices."""
    across = _SEGMENTS // _STRIPS
    positions, uvs = [], []
    for strip, column in np.ndindex(_STRIPS, across + 1):
        sin, cos = sin_cos((strip * across + column) % _SEGMENTS / _SEGMENTS)
        for elevation, v in zip(elevations.tolist(), vs, strict=True):
            up, out = sin_cos(elevation / 360)
            positions.append((-sin * out, up, cos * out))
            uvs.append((2 * strip + column / across, v))
    grid = np.arange(len(positions)).reshape(_STRIPS, across + 1, len(elevations))
    corners = grid[:, :-1, :-1], grid[:, :-1, 1:], grid[:, 1:, 1:], grid[:, 1:, :-1]
    return mesh_from_arrays(
        np.array(positions) * _RADIUS,
        np.stack(corners, axis=-1).reshape(-1, 4),
        uvs=uvs,
        colors=np.tile(colors, (_STRIPS * (across + 1), 1)),
    )
