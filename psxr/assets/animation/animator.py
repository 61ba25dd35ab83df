"""A model's pose as a function of time."""

import math
from fractions import Fraction

import numpy as np
from numpy.typing import NDArray

from psxr.assets.animation.binding import gather_pulls
from psxr.assets.animation.channels import TICKS_A_SECOND, Channels, to_ticks
from psxr.assets.animation.playback import Cue, Playback, Schedule
from psxr.assets.animation.sampling import BITS, SHARE_BITS, WHOLE, Reading, blend, sample
from psxr.assets.animation.skinning import PLACE, Binding, Posed, place_nodes, skin
from psxr.assets.lattice import Lattice
from psxr.assets.model import Model
from psxr.errors import Error
from psxr.fixed import Vector, add, scale, subtract

_WORKING_BITS = 30  # The working unit is the finest at which every length fits in these.
_FARTHEST_STEPS = 2.0 ** (_WORKING_BITS + BITS)


class Animator:
    """Poses `model.mesh` in a lattice. It never changes, so threads can share it."""

    def __init__(self, model: Model, playback: Playback, lattice: Lattice) -> None:
        clips = {step.clip: model.clip(step.clip) for step in playback.steps}
        rig = model.rig
        assert rig is not None
        lengths = {
            name: Fraction(int(to_ticks(np.array(clip.seconds))), TICKS_A_SECOND)
            for name, clip in clips.items()
        }
        self._schedule = Schedule(playback, lengths)
        self._shape = model.mesh.positions.shape
        self._parents = rig.skeleton.parents
        self._top = np.rint(rig.model_from_file[:, :3] * WHOLE)

        with np.errstate(all="ignore"):  # Overflow shows in the reach.
            channels = Channels(rig, {name: clip.read_tracks() for name, clip in clips.items()})
            pulls = gather_pulls(rig, channels)
            x, y, z = origin = np.rint(np.array(lattice.origin) / lattice.step)
            reach = np.max([pulls.reach / lattice.step, 1, *np.abs(origin)])
            if not reach < _FARTHEST_STEPS:
                raise Error(f"{', '.join(clips)}: the model moves or grows too far for its size")
            bits = math.frexp(reach)[1] - _WORKING_BITS
            working_unit = math.ldexp(lattice.step, bits)
            self._rest, self._keys = channels.quantise(working_unit)
            self._binding = Binding(*pulls.quantise(working_unit), BITS - bits)
        self._origin = int(x), int(y), int(z)
        self._velocities = {
            name: self._ground_velocity(name, length)
            for name, length in lengths.items()
            if playback.in_place and length
        }

    @property
    def seconds(self) -> Fraction:
        """How long the steps take together. For one looping clip, this is its period."""
        return self._schedule.seconds

    def pose(
        self, time: Fraction, positions_out: NDArray[np.int32], normals_out: NDArray[np.int16]
    ) -> None:
        """Fill (vertices, 3) arrays with lattice points, and with unit normals in 4.12."""
        for array, kind in ((positions_out, np.int32), (normals_out, np.int16)):
            if array.shape != self._shape or array.dtype != kind:
                raise Error(f"a pose needs a {kind.__name__} array of shape {self._shape}")
        first, *later = self._schedule.cues(Fraction(time))
        reading, travel = self._read(first), self._travel(first)
        for cue in later:
            share = math.floor(cue.share * (1 << SHARE_BITS))
            blend(reading, self._read(cue), share, len(self._parents))
            travel = add(travel, scale(subtract(self._travel(cue), travel), share, SHARE_BITS))
        self._skin(reading, Posed(positions_out, normals_out, add(self._origin, travel)))

    def _read(self, cue: Cue) -> Reading:
        reading = self._rest.copy()
        sample(self._keys[cue.clip], math.floor(cue.seconds * TICKS_A_SECOND), reading)
        return reading

    def _skin(self, reading: Reading, out: Posed) -> None:
        places = np.zeros(len(self._parents) + 1, PLACE)
        places["linear"][-1] = self._top
        place_nodes(self._parents, reading, places)
        skin(self._binding, reading, places, out)

    def _ground_velocity(self, clip: str, length: Fraction) -> tuple[Fraction, Fraction]:
        """Lattice steps a second along X and Z. Taking out only the mean leaves a walk its sway."""
        ends = np.empty((2, *self._shape), np.int32)
        for seconds, positions in zip((Fraction(0), length), ends, strict=True):
            out = Posed(positions, np.empty(self._shape, np.int16), self._origin)
            self._skin(self._read(Cue(clip, seconds, Fraction(1))), out)
        x, _, z = np.median(ends[1].astype(np.int64) - ends[0], axis=0)
        return int(x) / length, int(z) / length

    def _travel(self, cue: Cue) -> Vector:
        if cue.clip not in self._velocities:
            return 0, 0, 0
        x, z = self._velocities[cue.clip]
        return round(x * cue.seconds), 0, round(z * cue.seconds)
