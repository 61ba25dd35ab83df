"""The room that things take over a scene's whole length, for cameras to frame."""

import functools
from collections.abc import Mapping
from fractions import Fraction

import numpy as np
from numpy.typing import NDArray

from psxr.pipeline.instance import Anchor
from psxr.scene.hull import extreme_points
from psxr.scene.props import Prop
from psxr.scene.schema import Billboard, Object, Scene, Thing
from psxr.scene.timeline import position_at

_SAMPLES_A_SECOND, _FEWEST_SAMPLES, _MOST_SAMPLES = 15, 24, 240


class Outlines:
    def __init__(self, scene: Scene, props: Mapping[Object | Billboard, Prop]) -> None:
        self._scene, self._props = scene, props
        self._shapes: dict[Thing, tuple[object, NDArray[np.float64]]] = {}

    @functools.cached_property
    def whole(self) -> NDArray[np.float64]:
        """World points that stand for all that is shown."""
        points = [np.array([emitter.position], np.float64) for emitter in self._scene.emitters]
        for prop in self._props.values():
            if prop.thing.visible and prop.anchor is not Anchor.EYE:
                points += map(prop.outline, self._moments(prop))
        return extreme_points(np.concatenate(points)) if points else np.zeros((1, 3))

    def shape_of(self, thing: Object | Billboard) -> NDArray[np.float64]:
        """Points around a thing's origin that stand for all its turns and poses."""
        prop, pose = self._props[thing], (thing.rotation, thing.scale, thing.spin)
        if thing not in self._shapes or self._shapes[thing][0] != pose:
            shapes = [prop.outline(time) - position_at(thing, time) for time in self._moments(prop)]
            # To a 20.12 step, so that where the thing stood leaves no trace in the last bits.
            points = np.rint(extreme_points(np.concatenate(shapes)) * 4096) / 4096
            self._shapes[thing] = pose, points
        return self._shapes[thing][1]

    def _moments(self, prop: Prop) -> list[Fraction]:
        length = self._scene.time_of(self._scene.frame_count)
        moments = [Fraction(0)]
        for span in (length * prop.moves, prop.animator.seconds if prop.animator else 0):
            count = min(max(int(span * _SAMPLES_A_SECOND), _FEWEST_SAMPLES), _MOST_SAMPLES)
            moments += [Fraction(span) * (i + 1) / count for i in range(count) if span]
        return moments
