"""The options that several commands share, and loading the scene that they describe."""

import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

if TYPE_CHECKING:
    from psxr.scene.schema import Scene

F = TypeVar("F", bound=Callable[..., Any])


def together(*options: Callable[[Any], Any]) -> Callable[[F], F]:
    """One decorator for several options, which the help lists in this order."""

    def add(command: F) -> F:
        for option in reversed(options):
            command = option(command)
        return command

    return add


def parse_size(
    _context: click.Context, _option: click.Parameter, text: str | None
) -> list[int] | None:
    if text is None:
        return None
    if not (match := re.fullmatch(r"(\d{1,9})[xX](\d{1,9})", text)):
        raise click.BadParameter(f"expected WIDTHxHEIGHT, such as 320x240, not {text!r}")
    return [int(side) for side in match.groups()]


def _parse_frames(
    _context: click.Context, _option: click.Parameter, text: str | None
) -> slice | None:
    if text is None:
        return None
    if not (match := re.fullmatch(r"(\d{1,9})|(\d{0,9}):(\d{0,9})", text)):
        raise click.BadParameter(
            f"expected one frame such as 7, or a range such as 10:20, not {text!r}"
        )
    one, start, stop = (int(part) if part else None for part in match.groups())
    return slice(start, stop) if one is None else slice(one, one + 1)


def _find_scene(_context: click.Context, _option: click.Parameter, path: Path) -> Path:
    """A folder from `psxr new` stands for its scene."""
    return path / "scene.toml" if os.path.isdir(path) else path  # noqa: PTH112 (Path's raises)


source_argument = click.argument(
    "source", metavar="INPUT", type=click.Path(path_type=Path), callback=_find_scene
)
frames_option = click.option(
    "--frames",
    callback=_parse_frames,
    metavar="N|A:B",
    help="One frame, or a range without its end.",
)
scale_option = click.option(
    "--scale", type=int, metavar="N", help="Enlarge each pixel this many times."
)
jobs_option = click.option("--jobs", type=int, metavar="N", help="Threads.  [default: one a core]")

# Those that `load_scene` takes.
scene_options = together(
    click.option("--size", callback=parse_size, metavar="WxH", help="The frame's size in pixels."),
    click.option("--fps", type=float, help="Frames a second."),
    click.option("--seconds", type=float, help="The scene's length."),
    click.option(
        "--texture",
        type=click.Path(path_type=Path),
        metavar="IMAGE",
        help="Use this texture on every object.",
    ),
    click.option("--clip", metavar="NAME", help="Play this clip on every object."),
    click.option(
        "--set",
        "assignments",
        multiple=True,
        metavar="KEY=VALUE",
        help="Change any scene key, such as fog.far=20.",
    ),
)


def scene_overrides(
    assignments: tuple[str, ...], texture: Path | None, clip: str | None, **plain: Any
) -> dict[str, Any]:
    from psxr.scene.overrides import parse_assignment

    given = {**plain, "object.texture": texture and texture.absolute(), "object.clip": clip}
    overrides = {key: value for key, value in given.items() if value is not None}
    return overrides | dict(map(parse_assignment, assignments))


def load_scene(source: Path, **options: Any) -> "Scene":
    from psxr.cli.console import announce_compiling
    from psxr.scene.loader import load

    announce_compiling()
    return load(source, scene_overrides(**options))


def frame_range(scene: "Scene", frames: slice | None) -> range | None:
    if frames is None:
        return None
    return range(frames.start or 0, scene.frame_count if frames.stop is None else frames.stop)
