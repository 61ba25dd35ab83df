"""Points and directions as three floats, and angles in degrees, without libm."""

import functools
import math

from psxr import fixed
from psxr.camera.units import Box, Triple


def along(start: Triple, direction: Triple, distance: float) -> Triple:
    (x, y, z), (dx, dy, dz) = start, direction
    return x + dx * distance, y + dy * distance, z + dz * distance


def between(start: Triple, end: Triple) -> Triple:
    return end[0] - start[0], end[1] - start[1], end[2] - start[2]


def mixed(start: Triple, end: Triple, share: float) -> Triple:
    return along(start, between(start, end), share)


def dot(a: Triple, b: Triple) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


def length(vector: Triple) -> float:
    return math.sqrt(dot(vector, vector))


def unit(vector: Triple) -> Triple:
    """Scaled to length 1. Zero stays zero."""
    return along((0, 0, 0), vector, 1 / (length(vector) or 1))


def clamped(point: Triple, box: Box) -> Triple:
    x, y, z = (min(max(part, low), high) for part, low, high in zip(point, *box, strict=True))
    return x, y, z


@functools.lru_cache(maxsize=256)
def sin_cos(degrees: float) -> tuple[float, float]:
    angle = fixed.from_degrees(degrees)
    return fixed.sin_q30(angle) / fixed.ONE_Q30, fixed.cos_q30(angle) / fixed.ONE_Q30


def atan2(y: float, x: float) -> float:
    scale = fixed.ONE_Q30 / (max(abs(x), abs(y)) or 1)
    return fixed.to_degrees(fixed.atan2(round(y * scale), round(x * scale)))


def half_tangent(fov: float) -> float:
    """Half of what a lens shows at a distance of 1."""
    sin, cos = sin_cos(fov / 2)
    return sin / cos


def orbit_of(arm: Triple) -> tuple[float, float]:
    """The pitch and yaw of an orbit that stands this way from its target."""
    x, y, z = arm
    return atan2(y, length((x, 0, z))), atan2(x, z)


def orbit_axes(pitch: float, yaw: float) -> tuple[Triple, Triple, Triple]:
    """Right, up and backward, for a camera on that orbit."""
    (sin_pitch, cos_pitch), (sin_yaw, cos_yaw) = sin_cos(pitch), sin_cos(yaw)
    return (
        (cos_yaw, 0, -sin_yaw),
        (-sin_pitch * sin_yaw, cos_pitch, -sin_pitch * cos_yaw),
        (cos_pitch * sin_yaw, sin_pitch, cos_pitch * cos_yaw),
    )
