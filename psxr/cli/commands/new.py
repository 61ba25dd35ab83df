"""`psxr new`."""

import shlex
from pathlib import Path

import click

from psxr.cli.console import announce_compiling, show
from psxr.errors import Error


@click.command()
@click.argument("folder", type=click.Path(path_type=Path))
@click.option(
    "--from",
    "model",
    type=click.Path(path_type=Path),
    metavar="MODEL",
    help="Build the scene around this model.",
)
@click.option("--example", metavar="NAME", help="Copy an example, such as street, with its assets.")
def new(folder: Path, model: Path | None, example: str | None) -> None:
    """Start a scene in a folder."""
    from psxr.starter import example_files, starter_files, write_project

    if model and example:
        raise Error("give either --from or --example")
    announce_compiling()
    scene = write_project(
        folder, example_files(example) if example else starter_files(folder, model)
    )
    show(f"Wrote {scene}. Next: psxr render {shlex.quote(scene.as_posix())} -o out.gif")
