"""Frames on threads. Kernels release the GIL, and any frame can be drawn alone."""

import collections
import os
import threading
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

from psxr.renderer import Frame, Renderer
from psxr.scene.schema import Scene

T = TypeVar("T")

MAX_JOBS = 256

_QUEUED_PER_JOB = 4


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def map_frames(
    scene: Scene, frames: Sequence[int], finish: Callable[[Frame], T], jobs: int | None = None
) -> Generator[T]:
    """Render frames and `finish` each on its own thread, and give the results in order.

    Only a few frames are held at once. An error or Ctrl-C lets those under way end, and no more.
    """
    jobs = min(jobs or available_cores(), len(frames))
    own = threading.local()

    def work(number: int) -> T:
        if not hasattr(own, "renderer"):
            own.renderer = Renderer(scene)
        return finish(own.renderer.render(number))

    # The first frame compiles or loads the kernels, and only this thread can be interrupted.
    yield from map(work, frames if jobs == 1 else frames[:1])
    if jobs <= 1:
        return
    pool, queue = ThreadPoolExecutor(jobs), collections.deque[Future[T]]()
    try:
        for number in frames[1:]:
            queue.append(pool.submit(work, number))
            if len(queue) > _QUEUED_PER_JOB * jobs:
                yield queue.popleft().result()
        while queue:
            yield queue.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)
