"""`psxr replay`."""

from pathlib import Path

import click

from psxr.cli import options
from psxr.cli.console import announce_compiling, progress_bar, say, show


@click.command()
@click.argument("source", metavar="DUMP", type=click.Path(path_type=Path))
@click.option(
    "-o",
    "--out",
    required=True,
    type=click.Path(path_type=Path),
    help="A folder of PNGs, or one .png.",
)
@options.frames_option
@options.scale_option
@click.option("--vram", is_flag=True, help="Show all of VRAM, and not the display area.")
def replay(source: Path, out: Path, frames: slice | None, scale: int | None, vram: bool) -> None:
    """Draw a GPU dump (.psxgpu, .psxgpu.zst or .psxgpu.xz): one frame for each vertical sync."""
    from psxr.homebrew.replay import Dump, save_replay

    announce_compiling()
    dump = Dump(source)
    start, stop = (frames.start, frames.stop) if frames else (0, None)
    wanted = range(start or 0, dump.frame_count if stop is None else stop)
    with progress_bar("Replaying") as progress:
        count = save_replay(dump, out, wanted, scale=scale, whole_vram=vram, progress=progress)
    if out.is_dir() and (others := len(list(out.glob("frame_*.png"))) - count):
        say(f"{out}: also holds {others} frame{'s' * (others != 1)} from before")
    show(f"Wrote {count} frame{'s' * (count != 1)} to {out}")
