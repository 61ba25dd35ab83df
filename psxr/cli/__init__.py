"""The `psxr` command: parse arguments, call the library, print.

Commands import the library inside their functions, so that `--help` never waits for numba.
"""

import atexit
import gc
import importlib
import os
import pkgutil
import sys

import click

from psxr.cli import commands
from psxr.errors import Error

COULD_NOT_RUN = 2
INTERRUPTED = 130


@click.group(context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="psxr")
def psxr() -> None:
    """Render scenes and models as a PlayStation would draw them."""


for _module in pkgutil.iter_modules(commands.__path__):
    _commands = importlib.import_module(f"{commands.__name__}.{_module.name}")
    psxr.add_command(getattr(_commands, _module.name))


def main() -> None:
    # psxr has threads of its own, and BLAS's would only spin beside them.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Importing numba makes many objects and no garbage. Collecting would be a quarter of a still.
    gc.set_threshold(500_000)
    atexit.register(gc.freeze)
    try:
        sys.exit(psxr.main(prog_name="psxr", standalone_mode=False))
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        sys.exit(COULD_NOT_RUN)
    except click.ClickException as error:
        _fail(error.format_message(), COULD_NOT_RUN)
    except Error as error:
        _fail(str(error), COULD_NOT_RUN)
    except click.Abort:
        _fail("interrupted", INTERRUPTED)


def _fail(message: str, code: int) -> None:
    click.echo(f"psxr: {message}", err=True)
    sys.exit(code)
