"""What the `psxr_golden` fixture does."""

import dataclasses
import os
import re
import shlex
import zlib
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import pytest
from numpy.typing import NDArray
from PIL import Image

from psxr.regress.compare import EXACT, Tolerance
from psxr.regress.files import plain_name
from psxr.regress.golden import KINDS, Baselines
from psxr.regress.images import to_rgba
from psxr.regress.outcome import Outcome, leave_pictures
from psxr.renderer import Frame
from psxr.scene.loader import load
from psxr.scene.schema import Scene

Subject = Scene | str | os.PathLike[str] | Frame | Image.Image | NDArray[Any]

_LONGEST_NAME = 100


class Golden:
    """Checks scenes and pictures for one test, and adds the results to the session's."""

    def __init__(self, request: pytest.FixtureRequest, outcomes: list[Outcome]) -> None:
        self._node, self._config, self._outcomes = request.node, request.config, outcomes
        self._test = request.node.nodeid.partition("::")[2]
        self._unnamed = 0

    def __call__(
        self,
        subject: Subject,
        frames: int | Iterable[int] | None = None,
        *,
        name: str | None = None,
        tolerance: Tolerance = EXACT,
    ) -> None:
        """Fail the test unless the pixels are the baselines'.

        A file's baselines are named after it, as by `psxr test`, and others after the test.
        """
        __tracebackhide__ = True
        update = KINDS if self._config.getoption("psxr_update") else ()
        baselines = Baselines(self._folder(), tolerance, update)
        if isinstance(subject, str | os.PathLike):
            name, subject = name or plain_name(Path(subject).stem), load(subject)
        name = name or self._next_name()
        if isinstance(subject, Scene):
            chosen = [frames] if isinstance(frames, int) else frames
            outcomes = list(baselines.check_scene(name, subject, chosen).values())
        else:
            image = subject.image if isinstance(subject, Frame) else subject
            image = Image.fromarray(image) if isinstance(image, np.ndarray) else image
            outcomes = [baselines.check(f"{name}.png", to_rgba(image))]
        self._conclude(outcomes)

    def _conclude(self, outcomes: list[Outcome]) -> None:
        __tracebackhide__ = True
        here = self._config.invocation_params.dir
        test = f"{os.path.relpath(self._node.path, here)}::{self._test}"
        accept = shlex.join(["pytest", test, "--psxr-update"])
        self._outcomes += [
            dataclasses.replace(outcome, accept=accept) if outcome.failed else outcome
            for outcome in outcomes
        ]
        out = here / self._config.getoption("psxr_out")
        leave_pictures(outcomes, out)
        if failures := [outcome for outcome in outcomes if outcome.failed]:
            lines = [f"{failure.name}: {failure.summary}" for failure in failures]
            lines += dict.fromkeys(note for failure in failures for note in failure.notes)
            pytest.fail("\n".join([*lines, f"Pictures: {out}", f"To accept: {accept}"]))

    def _folder(self) -> Path:
        configured: str = self._config.getini("psxr_baseline")
        beside: Path = self._node.path.parent / "baselines"
        return self._config.rootpath / configured if configured else beside

    def _next_name(self) -> str:
        """From the test's own, made safe for any file system and kept apart from its like."""
        self._unnamed += 1
        plain = self._test.replace("::", ".").replace("[", "-").removesuffix("]")
        safe = re.sub(r"[^A-Za-z0-9_.-]", "_", plain)[:_LONGEST_NAME]
        if safe != plain:
            safe += f"-{zlib.crc32(self._test.encode()):08x}"
        return f"{self._node.path.stem}/{safe}" + (f".{self._unnamed}" * (self._unnamed > 1))
