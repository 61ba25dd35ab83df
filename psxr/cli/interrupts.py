"""Python drops a Ctrl-C that lands in a finaliser, or in one of LLVM's callbacks."""

import _thread
import contextlib
import sys
import threading
from collections.abc import Iterator

import click

_RETRY_SECONDS = 0.02


@contextlib.contextmanager
def never_dropped() -> Iterator[None]:
    """Interrupt again a moment later, and count any error in between as the interruption."""
    retries: list[threading.Timer] = []
    usual_hook = sys.unraisablehook

    def hook(dropped: "sys.UnraisableHookArgs") -> None:
        if dropped.exc_type is KeyboardInterrupt:
            retries.append(threading.Timer(_RETRY_SECONDS, _thread.interrupt_main))
            retries[-1].start()
        else:
            usual_hook(dropped)

    sys.unraisablehook = hook
    try:
        yield
    finally:
        sys.unraisablehook = usual_hook
        for retry in retries:
            retry.cancel()
        if retries:
            raise click.Abort
