"""The light in a scene at a moment, from its own tables and from those saved in its models."""

from collections.abc import Iterator
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from psxr.assets.space import as_vector, dot, move, turn
from psxr.camera.units import Triple
from psxr.pipeline.view import (
    MAX_DIRECTIONAL_LIGHTS,
    MAX_POINT_LIGHTS,
    DirectionalLight,
    PointLight,
)
from psxr.scene.props import Prop
from psxr.scene.schema import Ambient, Light
from psxr.scene.stage import Stage
from psxr.scene.timeline import color_at, value_at


class Lights(NamedTuple):
    ambient: Triple
    directional: list[DirectionalLight]
    points: list[PointLight]


def lights_move(stage: Stage) -> bool:
    scene = stage.scene
    keyed = (light.keys or isinstance(light.position, str) for light in scene.lights)
    return bool(scene.ambient.keys) or any(keyed) or any(lamp.thing.moves for lamp in stage.lamps)


def lights_at(stage: Stage, time: Fraction) -> Lights:
    scene = stage.scene
    saved = [light for prop in stage.lamps for light in _saved_lights(prop, time)]
    saved.sort(key=lambda light: -max(light.color))
    described = () if saved and scene.has_default_lights else scene.lights
    lights = [*(_described(stage, light, time) for light in described), *saved]
    return Lights(
        _strength(scene.ambient, time),
        [light for light in lights if isinstance(light, DirectionalLight)][:MAX_DIRECTIONAL_LIGHTS],
        [light for light in lights if isinstance(light, PointLight)][:MAX_POINT_LIGHTS],
    )


def _described(stage: Stage, light: Light, time: Fraction) -> DirectionalLight | PointLight:
    if position := stage.places.point_at(value_at(light, "position", time), time):
        return PointLight(position, _strength(light, time), light.range)
    x, y, z = value_at(light, "direction", time)
    return DirectionalLight((-x, -y, -z), _strength(light, time), light.with_camera)


def _strength(light: Light | Ambient, time: Fraction) -> Triple:
    red, green, blue = color_at(light, time)
    scale = max(value_at(light, "intensity", time), 0) / 255
    return red * scale, green * scale, blue * scale


def _saved_lights(prop: Prop, time: Fraction) -> Iterator[DirectionalLight | PointLight]:
    """glTF's lux and candelas presume an exposure, so only their ratios are kept."""
    matrix, saved = prop.world_from_model(time), prop.model.lights
    scale = float(np.sqrt(dot(matrix[:, :3].T, matrix[:, :3].T).max()))
    across = 2 * prop.baked.radius * prop.baked.lattice.step
    for light in saved if prop.thing.visible else ():
        is_far = light.kind == "directional"
        brightest = max(each.intensity for each in saved if (each.kind == "directional") == is_far)
        color = as_vector(np.array(light.color) * light.intensity / (255 * brightest or 1))
        if is_far:
            yield DirectionalLight(
                as_vector(-turn(matrix, np.array(light.direction))), color, False
            )
        else:
            position = as_vector(move(matrix, np.array(light.position)))
            yield PointLight(position, color, min(light.range or across, 4 * across) * scale)
