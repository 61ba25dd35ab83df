"""A rig's vertices, converted to fixed point in the spaces of the nodes that move them."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from psxr.assets.animation.channels import Channels
from psxr.assets.animation.sampling import WHOLE
from psxr.assets.animation.skinning import INFLUENCE, MORPH, NORMAL_BITS
from psxr.assets.rig import Part, Rig
from psxr.assets.space import Floats, dot, for_normals, move, turn

_HIDDEN = -1
_LONGEST_NORMAL = 1 << 24


class Pulls(NamedTuple):
    """INFLUENCE and MORPH records whose positions are still in model units."""

    influences: NDArray[np.void]
    positions: Floats
    morphs: NDArray[np.void]
    morph_positions: Floats
    reach: float  # No posed vertex, and no sum on the way to one, lies further out.

    def quantise(self, working_unit: float) -> tuple[NDArray[np.void], NDArray[np.void]]:
        """Complete the records."""
        self.influences["position"] = np.rint(self.positions / working_unit)
        self.morphs["position"] = np.rint(self.morph_positions / working_unit)
        return self.influences, self.morphs


def gather_pulls(rig: Rig, channels: Channels) -> Pulls:
    """List what pulls on each vertex of the mesh, in order."""
    counts = [len(part.positions) for part in rig.parts]
    numbers = np.full(sum(counts), _HIDDEN, np.int32)
    numbers[rig.vertices] = np.arange(len(rig.vertices))
    each, influences_so_far = [], 0
    for part, vertices in zip(rig.parts, np.split(numbers, np.cumsum(counts)[:-1]), strict=True):
        each.append(_pulls_of(part, vertices, channels))
        each[-1].morphs["influence"] += influences_so_far
        influences_so_far += len(each[-1].influences)
    *columns, reaches = zip(*each, strict=True)
    influences, positions, morphs, morph_positions = map(np.concatenate, columns)

    order = np.argsort(influences["vertex"], kind="stable")
    morphs["influence"] = np.argsort(order)[morphs["influence"]]
    morph_order = np.argsort(morphs["influence"], kind="stable")
    return Pulls(
        influences[order],
        positions[order],
        morphs[morph_order],
        morph_positions[morph_order],
        float(np.max(reaches)),
    )


def _pulls_of(part: Part, vertices: NDArray[np.int32], channels: Channels) -> Pulls:
    rows, slots = np.nonzero((part.weights > 0) & (vertices != _HIDDEN)[:, None])
    joints, weights = part.joints[rows, slots], part.weights[rows, slots][:, None]
    nodes = part.joint_nodes[joints]
    for_points = (part.joint_from_part * channels.sizes[part.joint_nodes, None, None])[joints]
    for_directions = for_normals(part.joint_from_part)[joints]
    positions = move(for_points, part.positions[rows])
    normals = turn(for_directions, part.normals[rows])
    normal_factors = weights * (1 << NORMAL_BITS) / _lengths(normals)[:, None]
    reach = channels.distances[nodes] + _lengths(positions)

    influences = np.zeros(len(rows), INFLUENCE)
    influences["vertex"], influences["node"] = vertices[rows], nodes
    influences["weight"] = np.rint(weights[:, 0] * WHOLE)
    influences["normal"] = _whole_normals(normals * normal_factors)

    morphs, morph_positions = [np.zeros(0, MORPH)], [np.zeros((0, 3))]
    for target, changes in enumerate(part.morphs):
        channel = channels.weights[part.node, target]
        moved = np.flatnonzero(changes[rows].any(axis=1))
        fullest = changes[rows[moved]].astype(np.float64) * channels.peaks[channel]
        shifts = turn(for_points[moved], fullest[:, :3])
        reach[moved] += _lengths(shifts)
        records = np.zeros(len(moved), MORPH)
        records["influence"], records["channel"] = moved, channel
        bends = turn(for_directions[moved], fullest[:, 3:])
        records["normal"] = _whole_normals(bends * normal_factors[moved])
        morphs.append(records)
        morph_positions.append(shifts * weights[moved])
    return Pulls(
        influences,
        positions * weights,
        np.concatenate(morphs),
        np.concatenate(morph_positions),
        reach.max(initial=0),
    )


def _lengths(vectors: Floats) -> Floats:
    return np.sqrt(dot(vectors, vectors))


def _whole_normals(normals: Floats) -> Floats:
    bounded: Floats = np.nan_to_num(normals).clip(-_LONGEST_NORMAL, _LONGEST_NORMAL)
    return np.rint(bounded)
