"""glTF animations."""

import functools

import numpy as np

from psxr.assets.gltf import schema
from psxr.assets.gltf.document import Document, pick
from psxr.assets.limits import MAX_CLIP_SECONDS, MAX_COORDINATE
from psxr.assets.messages import blaming
from psxr.assets.rig import Clip, Interpolation, Property, Track
from psxr.assets.space import Floats
from psxr.errors import Error

_WIDTHS = {"translation": 3, "rotation": 4, "scale": 3, "weights": 1}


def read_clips(document: Document, node_numbers: list[int]) -> dict[str, Clip]:
    """Name and measure every clip, leaving its values unread."""
    times = functools.cache(functools.partial(_read_times, document))

    def read_tracks(animation: schema.Animation, name: str) -> list[Track]:
        tracks = []
        with blaming(f"{document.files.model}: clip {name!r}"), np.errstate(all="ignore"):
            for channel in animation.channels:
                target = channel.target
                if target.node is not None and target.path in _WIDTHS:
                    keys = pick(animation.samplers, channel.sampler, "sampler")
                    node = pick(node_numbers, target.node, "node")
                    values = _read_values(document, keys, target.path)
                    interpolation = Interpolation[keys.interpolation]
                    changes = Property(target.path)
                    tracks.append(Track(node, changes, interpolation, times(keys.input), values))
        return tracks

    clips: dict[str, Clip] = {}
    for index, animation in enumerate(document.root.animations):
        name = animation.name or f"clip_{index}"
        while name in clips:
            name += f"_{index}"
        with blaming(f"clip {name!r}"):
            inputs = {keys.input for keys in animation.samplers}
            seconds = max([0.0, *(float(times(accessor)[-1]) for accessor in sorted(inputs))])
        clips[name] = Clip(name, seconds, functools.partial(read_tracks, animation, name))
    return clips


def _read_times(document: Document, accessor: int) -> Floats:
    times = document.floats(accessor, 1)[:, 0]
    if not (
        len(times) and np.abs(times).max() <= MAX_CLIP_SECONDS and (times[1:] >= times[:-1]).all()
    ):
        raise Error(f"accessor {accessor}: key times must rise, to {MAX_CLIP_SECONDS:,} s at most")
    return times


def _read_values(document: Document, keys: schema.Keys, path: str) -> Floats:
    values = document.floats(keys.output, _WIDTHS[path])
    rows = document.count(keys.input) * (3 if keys.interpolation == "CUBICSPLINE" else 1)
    if len(values) % rows if path == "weights" else len(values) != rows:
        raise Error(f"accessor {keys.output} has {len(values):,} values for {rows:,} keys")
    if not (np.abs(values) <= MAX_COORDINATE).all():
        raise Error(f"accessor {keys.output} holds values that are not numbers, or are too large")
    return values.reshape(rows, values.size // rows)
