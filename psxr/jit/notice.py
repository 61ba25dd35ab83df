"""Tell someone when numba starts to compile, which only a first run does."""

from collections.abc import Callable
from typing import Any

from numba.core import event

_EVENTS: Any = event


def on_first_compile(notify: Callable[[], None]) -> None:
    pending = [notify]

    class Listener(event.Listener):
        def on_start(self, _event: Any) -> None:
            while pending:
                pending.pop()()

        def on_end(self, _event: Any) -> None:
            pass

    _EVENTS.register("numba:compile", Listener())
