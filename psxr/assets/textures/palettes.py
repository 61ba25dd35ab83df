"""Colour reduction: cut the colours into boxes, then refine by k-means, all in integers.

It works on the distinct 15-bit colours of a picture, which are far fewer than its texels.
"""

import numpy as np
from numpy.typing import NDArray

from psxr.assets.textures import words
from psxr.assets.textures.words import Words

Integers = NDArray[np.int64]

_KMEANS_ROUNDS = 3
_BLENDS = 16  # Entries enough for the colours that only distant faces show.
_STP_DISTANCE = 63  # Farther than any two colours, so that an entry never mixes the two kinds.


def distinct(colors: Words) -> Words:
    """The colours that occur, in order, so that a hole comes first."""
    return _histogram(colors)[0]


def shared_palette(levels: list[Words], entries: int) -> Words:
    """A palette for the first picture. Entries that it leaves spare go to its smaller copies."""
    palette = choose_palette(levels[0], entries)
    if len(levels) == 1 or len(palette) == entries:
        return palette
    spare = min(entries - len(palette), _BLENDS)
    others = np.concatenate([level.ravel() for level in levels[1:]])
    others = others[(others != words.HOLE) & ~np.isin(others, palette, kind="table")]
    return np.concatenate([palette, choose_palette(others, spare)])


def choose_palette(colors: Words, entries: int) -> Words:
    """At most `entries` colours for a picture: its own if they fit. A hole takes an entry."""
    present, counts = _histogram(colors)
    if len(present) <= entries:
        return present
    solid = present != words.HOLE
    holes = present[~solid]
    points, weights = _points(present[solid]), counts[solid]
    centres = _means(points, weights, _cut(points, weights, entries - len(holes)))
    for _ in range(_KMEANS_ROUNDS):
        centres = _means(points, weights, _nearest(points, centres))
    chosen = words.solid(centres.T)
    return np.concatenate([holes, np.where(centres[3] > 0, chosen, words.without_stp(chosen))])


def index(colors: Words, palette: Words) -> Words:
    """Each texel's nearest entry. Only a hole gets a hole, unless there is nothing else."""
    present = distinct(colors)
    table = np.zeros(1 << 16, np.uint16)
    if len(solid := np.flatnonzero(palette != words.HOLE)):
        table[present] = solid[_nearest(_points(present), _points(palette[solid]))]
    table[words.HOLE] = np.argmin(palette)
    return table[colors]


def _histogram(colors: Words) -> tuple[Words, Integers]:
    return np.unique(colors, return_counts=True)


def _points(colors: Words) -> Integers:
    """(4, colours): red, green, blue and the STP bit."""
    return np.vstack([words.channels(colors).T, (colors >> 15) * _STP_DISTANCE]).astype(np.int64)


def _sums(values: Integers, groups: Integers) -> Integers:
    """Each row's total in each group. They are whole and small, so summing floats is exact."""
    return np.array([np.bincount(groups, row) for row in values], np.int64)


def _cut(points: Integers, weights: Integers, wanted: int) -> Integers:
    """Each point's box. In each round, the worst boxes are cut across their widest spread."""
    boxes = np.zeros(len(weights), np.int64)
    moments = np.vstack([weights, points * weights, points * points * weights])
    count = 1
    while count < wanted:
        sums = _sums(moments, boxes)
        means = sums[1:5] / sums[0]
        errors = sums[5:] - sums[1:5] * means
        axes, worst = errors.argmax(axis=0), errors.max(axis=0)
        cuts = min((count + 2) // 3, wanted - count, int(np.count_nonzero(worst)))
        chosen = np.argsort(-worst, kind="stable")[:cuts]
        new_boxes = np.arange(count)
        new_boxes[chosen] = count + np.arange(cuts)
        along = axes[boxes]
        beyond = points[along, np.arange(len(boxes))] > means[along, boxes]
        boxes = np.where(beyond, new_boxes[boxes], boxes)
        count += cuts
    return boxes


def _means(points: Integers, weights: Integers, groups: Integers) -> Integers:
    """The rounded centre of each group that has any points."""
    sums = _sums(np.vstack([weights, points * weights]), groups)
    sums = sums[:, sums[0] > 0]
    centres: Integers = (2 * sums[1:] + sums[0]) // (2 * sums[0])
    return centres


def _nearest(points: Integers, centres: Integers) -> Integers:
    # A channel has few values, so its distances to all centres are looked up and not computed.
    squares = ((np.arange(_STP_DISTANCE + 1)[:, None] - centres[:, None]) ** 2).astype(np.int16)
    distances = squares[0][points[0]]
    for channel in range(1, 4):
        distances += squares[channel][points[channel]]
    nearest: Integers = distances.argmin(axis=1)
    return nearest
