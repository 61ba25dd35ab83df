"""Time `Gpu.execute` beside libDFXVideo, the rasteriser in Debian's pcsxr package.

Run `python -m bench.raster`. Each figure is thread CPU time for one frame with warm caches: the
median over rounds in which the two take turns, averaged over seeds.
"""

import ctypes
import statistics
import time
from collections.abc import Callable
from pathlib import Path

from bench import workloads
from bench.workloads import Words
from psxr.gpu import Gpu

SEEDS, ROUNDS = 3, 7

Execute = Callable[[Words], None]


def _load_peer() -> Execute | None:
    path = next(Path("/usr/lib").glob("*/psemu/libDFXVideo.so"), None)
    if path is None:
        return None
    library = ctypes.CDLL(str(path))
    library.GPUinit()
    ctypes.c_int.in_dll(library, "iUseDither").value = 1  # Otherwise it skips that work.
    return lambda words: library.GPUwriteDataMem(ctypes.c_void_p(words.ctypes.data), len(words))


def _milliseconds(execute: Execute, frame: Words) -> float:
    start = time.thread_time()
    execute(frame)
    return 1000 * (time.thread_time() - start)


def _time_frame(contenders: list[Execute], name: str, seed: int) -> list[float]:
    setup, frame = workloads.workload(name, seed)
    for execute in contenders:
        execute(setup)
        execute(frame)
    rounds = [[_milliseconds(execute, frame) for execute in contenders] for _ in range(ROUNDS)]
    return [statistics.median(times) for times in zip(*rounds, strict=True)]


def measure() -> list[tuple[str, float, float | None]]:
    """Each workload's name, psxr's milliseconds, and libDFXVideo's if it is installed."""
    peer = _load_peer()
    contenders = [Gpu().execute, *([peer] if peer else [])]
    results = []
    for name in workloads.NAMES:
        seeds = [_time_frame(contenders, name, seed) for seed in range(SEEDS)]
        means = [statistics.mean(times) for times in zip(*seeds, strict=True)]
        results.append((name, means[0], means[1] if peer else None))
    return results


def main() -> None:
    print(f"{'workload':10}{'psxr':>10}{'libDFXVideo':>14}{'ratio':>8}")
    results = measure()
    for name, ours, theirs in results:
        beside = f"{theirs:11.3f} ms{theirs / ours:7.1f}x" if theirs else ""
        print(f"{name:10}{ours:7.3f} ms{beside}")
    if results[0][2] is None:
        print("libDFXVideo is missing: install Debian's pcsxr package to compare with it.")


if __name__ == "__main__":
    main()
