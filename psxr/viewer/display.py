"""Reach the screen, or say what is in the way."""

import contextlib
import os
from collections.abc import Iterator

from psxr.errors import Error
from psxr.output.reel import check_scale_and_jobs
from psxr.scene.schema import Scene
from psxr.viewer.viewer import Viewer

_NO_DISPLAY = (
    "the viewer found no display{}. Run it on a desktop or over ssh -X, "
    "or write a file instead: psxr render INPUT -o out.gif"
)


def view(source: Viewer | Scene | str | os.PathLike[str], scale: int | None = None) -> None:
    """Show a scene in a window until it is closed. `scale` sets the window's first size."""
    check_scale_and_jobs(scale, None)
    with display():
        from psxr.viewer.window import Window

        Window(source if isinstance(source, Viewer) else Viewer(source), scale).run()


@contextlib.contextmanager
def display() -> Iterator[None]:
    os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
    try:
        import pygame
    except ImportError:
        pygame = None  # type: ignore[assignment]
    if not getattr(pygame, "IS_CE", False):
        raise Error("the viewer needs pygame-ce: run pip install 'psxr[view]'")
    try:
        pygame.display.init()
        driver = pygame.display.get_driver()
        # With no screen, SDL opens a window that nobody can see.
        if driver in ("offscreen", "dummy") and "SDL_VIDEODRIVER" not in os.environ:
            raise Error(_NO_DISPLAY.format(""))
        if driver == "x11":  # A plain copy to the screen is ten times as fast as software OpenGL.
            os.environ.setdefault("SDL_FRAMEBUFFER_ACCELERATION", "0")
        yield
    except pygame.error as error:
        raise Error(_NO_DISPLAY.format(f" ({error})")) from None
    finally:
        pygame.quit()
