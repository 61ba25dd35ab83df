"""Vectors as three integers, and matrices as three rows that act on column vectors."""

from psxr.fixed.angles import cos_q30, sin_q30
from psxr.fixed.numbers import ONE_Q30, isqrt, round_shift
from psxr.fixed.portable import portable

Vector = tuple[int, int, int]
Matrix = tuple[Vector, Vector, Vector]


@portable
def add(a: Vector, b: Vector) -> Vector:
    """Return a + b."""
    return a[0] + b[0], a[1] + b[1], a[2] + b[2]


@portable
def subtract(a: Vector, b: Vector) -> Vector:
    """Return a - b."""
    return a[0] - b[0], a[1] - b[1], a[2] - b[2]


@portable
def scale(vector: Vector, factor: int, bits: int) -> Vector:
    """Multiply by a factor that has `bits` fraction bits, rounding to nearest."""
    x, y, z = vector
    return (
        round_shift(x * factor, bits),
        round_shift(y * factor, bits),
        round_shift(z * factor, bits),
    )


@portable
def dot(a: Vector, b: Vector) -> int:
    """Return the dot product, which has the fraction bits of both."""
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@portable
def cross(a: Vector, b: Vector) -> Vector:
    """Return the cross product, which has the fraction bits of both."""
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@portable
def length(vector: Vector) -> int:
    """Return the length, rounded down. Beyond 2**30, only its top 29 bits count."""
    x, y, z = abs(vector[0]), abs(vector[1]), abs(vector[2])
    bits = 0
    while (x | y | z) >> bits >= 1 << 30:
        bits += 1
    fitted = (x >> bits, y >> bits, z >> bits)
    return isqrt(dot(fitted, fitted)) << bits


@portable
def transpose(matrix: Matrix) -> Matrix:
    """Swap rows and columns, which inverts a rotation."""
    a, b, c = matrix
    return (a[0], b[0], c[0]), (a[1], b[1], c[1]), (a[2], b[2], c[2])


@portable
def rotate(matrix_q30: Matrix, vector: Vector) -> Vector:
    """Return matrix * vector, rounded to nearest, for a vector shorter than 2**32."""
    return (
        round_shift(dot(matrix_q30[0], vector), 30),
        round_shift(dot(matrix_q30[1], vector), 30),
        round_shift(dot(matrix_q30[2], vector), 30),
    )


@portable
def rotation_q30(x_angle: int, y_angle: int, z_angle: int) -> Matrix:
    """Return the rotation that turns about Z, then X, then Y, each by the right-hand rule."""
    sin_x, cos_x = sin_q30(x_angle), cos_q30(x_angle)
    sin_y, cos_y = sin_q30(y_angle), cos_q30(y_angle)
    sin_z, cos_z = sin_q30(z_angle), cos_q30(z_angle)
    # The rows of Ry * Rx, each multiplied by Rz from the right.
    undo_z = ((cos_z, sin_z, 0), (-sin_z, cos_z, 0), (0, 0, ONE_Q30))
    return (
        rotate(undo_z, (cos_y, round_shift(sin_y * sin_x, 30), round_shift(sin_y * cos_x, 30))),
        rotate(undo_z, (0, cos_x, -sin_x)),
        rotate(undo_z, (-sin_y, round_shift(cos_y * sin_x, 30), round_shift(cos_y * cos_x, 30))),
    )
