"""`psxr test`."""

import dataclasses
import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from psxr.cli import options
from psxr.cli.commands.diff import comparison_options, conclude, take_tolerance
from psxr.cli.console import progress_bar

if TYPE_CHECKING:
    from psxr.regress.outcome import Outcome


@click.command()
@click.argument(
    "sources",
    metavar="SCENE_OR_FOLDER...",
    nargs=-1,
    required=True,
    type=click.Path(path_type=Path),
)
@click.option(
    "--baseline",
    type=click.Path(path_type=Path, file_okay=False),
    default="baselines",
    show_default=True,
    help="The folder of expected frames.",
)
@click.option("--update", is_flag=True, help="Accept the frames as they are now.")
@click.option(
    "--only",
    type=click.Choice(["new", "changed", "gone"]),
    help="With --update, accept only frames of this kind.",
)
@options.frames_option
@options.jobs_option
@comparison_options
@options.scene_options
def test(sources: tuple[Path, ...], baseline: Path, update: bool, **given: Any) -> int:
    """Render scenes, and compare their frames with baselines.

    Without --frames, that is the first, middle and last frame, and any other that has a baseline.
    """
    from psxr.regress.golden import KINDS, Baselines, find_scenes

    only, frames, jobs = map(given.pop, ("only", "frames", "jobs"))
    out, report, as_json = map(given.pop, ("out", "report", "as_json"))
    if only and not update:
        raise click.UsageError("--only needs --update")
    kinds = () if not update else (only,) if only else KINDS
    baselines = Baselines(baseline, take_tolerance(given), kinds)
    scenes = find_scenes(sources)
    outcomes = []
    with progress_bar("Testing") as progress:
        for done, (name, path) in enumerate(scenes.items(), 1):
            scene = options.load_scene(path, **given)
            checked = baselines.check_scene(name, scene, options.frame_range(scene, frames), jobs)
            again = ["psxr", "test", _argument(path), *_scene_arguments(**given)]
            again += ["--baseline", _argument((baseline / name).parent), "--update"]
            outcomes += [_with_accept(each, number, again) for number, each in checked.items()]
            progress(done, len(scenes))
    stale = [] if frames else baselines.stale(outcomes, skip=out)
    return conclude(outcomes, out, report, as_json, updated=sorted(baselines.updated), stale=stale)


def _with_accept(outcome: "Outcome", number: int, command: list[str]) -> "Outcome":
    """Add the command that accepts this frame and nothing else."""
    from psxr.regress.golden import GONE, kind_of

    if not outcome.failed:
        return outcome
    kind = kind_of(outcome)
    choice = ["--frames", str(number)] if kind != GONE else []
    return dataclasses.replace(outcome, accept=shlex.join([*command, "--only", kind, *choice]))


def _scene_arguments(
    assignments: tuple[str, ...], size: list[int] | None, **plain: Any
) -> list[str]:
    """The options that changed the scene, as they would be typed."""
    plain["size"] = size and "{}x{}".format(*size)
    pairs = [*plain.items(), *(("set", assignment) for assignment in assignments)]
    return [f"--{option}={value}" for option, value in pairs if value is not None]


def _argument(path: Path) -> str:
    """Backslashes would need quotes, which Windows's own shell does not take off."""
    return "./" * str(path).startswith("-") + path.as_posix()
