"""Emitters as the pipeline takes them: which particles are alive at a moment, and from where."""

import math
from fractions import Fraction

import numpy as np

from psxr import fixed
from psxr.pipeline.emitter import TRAIL_RATE, Shape
from psxr.pipeline.records import Record
from psxr.scene.schema import Emitter
from psxr.scene.schema.values import Triple, pair, rgb, triple
from psxr.scene.timeline import pose_at, position_at

_MOST_TRAIL_SAMPLES = 30 * TRAIL_RATE


def describe_emitter(row: Record, emitter: Emitter, surface: int) -> None:
    """Fill in all that stays the same from frame to frame."""
    row["flat"], row["shape"] = emitter.mode == "2d", Shape[emitter.shape.upper()]
    row["seed"], row["surface"] = emitter.seed, surface
    row["cycle"] = max(round(emitter.rate * emitter.period), 1) if emitter.period else 0
    row["interval"], row["lifetime"] = 1 / emitter.rate, emitter.lifetime
    row["velocity"] = emitter.velocity, emitter.end_velocity or emitter.velocity
    row["spread"], row["gravity"] = emitter.spread, emitter.gravity
    row["size"] = (
        pair(emitter.size),
        pair(emitter.size if emitter.end_size is None else emitter.end_size),
    )
    row["color"] = rgb(emitter.color or "white"), rgb(emitter.end_color or emitter.color or "white")
    book = emitter.flipbook
    row["pages"], row["page_count"] = ((book.columns, book.rows), book.pages) if book else (1, 1)


def run_emitter(
    row: Record, emitter: Emitter, time: Fraction, fog_range: tuple[float, float]
) -> list[Triple]:
    """Bring a row to a moment, and return the emitter's trail. Particle n is born at n / rate."""
    rate, lifetime = Fraction(str(emitter.rate)), Fraction(str(emitter.lifetime))
    start = Fraction(str(emitter.start or 0))
    newest, oldest = (
        math.floor((time - start) * rate),
        math.floor((time - start - lifetime) * rate) + 1,
    )
    if emitter.start is not None:
        oldest = max(oldest, 0)
    if emitter.stop is not None:
        newest = min(newest, math.ceil((Fraction(str(emitter.stop)) - start) * rate) - 1)
    row["newest"], row["count"] = newest, max(newest - oldest + 1, 0)
    row["newest_age"] = float(time - start - newest / rate)
    row["layers"] = emitter.layer_mask
    row["fog_range_q12"] = [fixed.from_float(depth) for depth in emitter.fog_range or fog_range]

    pose = pose_at(emitter, time)
    turn_q30 = fixed.rotation_q30(*map(fixed.from_degrees, pose.rotation))
    row["rotation"] = np.array(turn_q30) / fixed.ONE_Q30 * pose.scale
    row["extent"] = 0 if emitter.shape == "point" else [side / 2 for side in triple(emitter.extent)]
    trail = [pose.position]
    if any(key.has("position") for key in emitter.keys):
        # Sampled on a fixed grid, so that every frame agrees on where a particle was born.
        latest = math.ceil(time * TRAIL_RATE) - 1
        row["trail_delay"] = float(time - Fraction(latest, TRAIL_RATE))
        count = min(math.ceil(lifetime * TRAIL_RATE) + 2, _MOST_TRAIL_SAMPLES)
        trail += [position_at(emitter, Fraction(latest - i, TRAIL_RATE)) for i in range(count)]
    row["trail_length"] = len(trail)
    return trail
