"""Timing side by side. Shared machines are noisy, so contenders take turns and ratios count."""

import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parent.parent
PSXR = (sys.executable, "-m", "psxr")


class Row(NamedTuple):
    work: str
    psxr_ms: float
    peer: str = ""
    peer_ms: float | None = None  # None with a peer's name means that it is not installed.


def medians_ms(
    *contenders: Callable[[], object],
    rounds: int = 7,
    clock: Callable[[], float] = time.thread_time,
) -> list[float]:
    """Each contender's median time, after one run to warm it up."""
    times: list[list[float]] = [[] for _ in contenders]
    for _ in range(rounds + 1):
        for run, own in zip(contenders, times, strict=True):
            start = clock()
            run()
            own.append(clock() - start)
    return [1e3 * statistics.median(own[1:]) for own in times]


def processes_ms(*commands: Sequence[object], rounds: int = 5) -> list[float]:
    """The median wall time of whole processes."""

    def runner(command: Sequence[object]) -> Callable[[], object]:
        words = [str(word) for word in command]
        return lambda: subprocess.run(words, check=True, capture_output=True, cwd=ROOT)

    return medians_ms(*map(runner, commands), rounds=rounds, clock=time.perf_counter)
