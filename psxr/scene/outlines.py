"""The room that things take over a scene's whole length, for cameras to frame."""

from collections.abc import Mapping
from fractions import Fraction

import numpy as np
from numpy.typing import NDArray

from psxr.pipeline.instance import Anchor
from psxr.scene.emitters import plume
from psxr.scene.hull import extreme_points
from psxr.scene.props import Prop
from psxr.scene.schema import Billboard, Object, Scene, Thing
from psxr.scene.timeline import position_at

_SAMPLES_A_SECOND, _FEWEST_SAMPLES, _MOST_SAMPLES = 15, 24, 240


class Outlines:
    def __init__(self, scene: Scene, props: Mapping[Object | Billboard, Prop]) -> None:
        self._scene, self._props = scene, props
        models = [(thing, prop.model) for thing, prop in props.items() if prop.anchor != Anchor.EYE]
        self._cast = models, scene.emitters
        self._whole: NDArray[np.float64] | None = None
        self._shapes: dict[Thing, tuple[object, NDArray[np.float64]]] = {}

    @property
    def whole(self) -> NDArray[np.float64]:
        """World points that stand for all that is shown. Later edits do not move them."""
        if self._whole is None:
            self._whole = extreme_points(np.concatenate(self._parts() or [np.zeros((1, 3))]))
        return self._whole

    def inherit(self, old: "Outlines") -> None:
        """Keep the whole from before an edit, unless a thing or a model has come or gone."""
        if self._cast == old._cast:
            self._whole = old._whole

    def shape_of(self, thing: Object | Billboard) -> NDArray[np.float64]:
        """Points around a thing's origin that stand for all its turns and poses."""
        prop, pose = self._props[thing], (thing.rotation, thing.scale, thing.spin, self._length)
        if thing not in self._shapes or self._shapes[thing][0] != pose:
            shapes = [
                prop.outline(time) - position_at(thing, time) for time in self._moments(thing)
            ]
            # To a 20.12 step, so that where the thing stood leaves no trace in the last bits.
            points = np.rint(extreme_points(np.concatenate(shapes)) * 4096) / 4096
            self._shapes[thing] = pose, points
        return self._shapes[thing][1]

    def _parts(self) -> list[NDArray[np.float64]]:
        emitters = [emitter for emitter in self._scene.emitters if emitter.visible]
        solids = [
            extreme_points(np.concatenate([prop.outline(time) for time in self._moments(thing)]))
            for thing, prop in self._props.items()
            if thing.visible and prop.anchor is not Anchor.EYE
        ]
        if solids:  # Holding all of the rain too would leave them specks.
            return [*(np.array([each.position], np.float64) for each in emitters), *solids]
        return [plume(emitter, time) for emitter in emitters for time in self._moments(emitter)]

    @property
    def _length(self) -> Fraction:
        return self._scene.time_of(self._scene.frame_count)

    def _moments(self, thing: Thing) -> list[Fraction]:
        animator = self._props[thing].animator if isinstance(thing, Object) else None
        moments = [Fraction(0)]
        for span in (self._length * thing.moves, animator.seconds if animator else 0):
            count = min(max(int(span * _SAMPLES_A_SECOND), _FEWEST_SAMPLES), _MOST_SAMPLES)
            moments += [Fraction(span) * (i + 1) / count for i in range(count) if span]
        return moments
