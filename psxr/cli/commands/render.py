"""`psxr render`."""

from pathlib import Path
from typing import Any

import click

from psxr.cli import options
from psxr.cli.console import progress_bar, say_notes


@click.command()
@options.source_argument
@click.option(
    "-o", "--out", required=True, type=click.Path(path_type=Path), help="A folder, or one .png."
)
@options.frames_option
@options.scale_option
@options.jobs_option
@options.scene_options
def render(
    source: Path,
    out: Path,
    frames: slice | None,
    scale: int | None,
    jobs: int | None,
    **changes: Any,
) -> None:
    """Render a scene file, or a model on a turntable."""
    from psxr.output import save

    scene = options.load_scene(source, **changes)
    with progress_bar("Rendering") as progress:
        count = save(
            scene,
            out,
            frames=options.frame_range(scene, frames),
            scale=scale,
            jobs=jobs,
            progress=progress,
        )
    say_notes(scene)
    click.echo(f"Wrote {count} frame{'s' * (count != 1)} to {out}")
