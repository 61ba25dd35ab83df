"""Build a frame's ordering tables, within the arena that the profile allows."""

import collections

import numpy as np

from psxr.errors import Error
from psxr.gpu.packets import END
from psxr.pipeline.canvas import SCRATCH, Buffers
from psxr.pipeline.meshes import draw_meshes
from psxr.pipeline.particles import draw_particles
from psxr.pipeline.table import ARENA_BYTES, TALLY, DrawList, new_draw_list, overflowed
from psxr.pipeline.view import UNLIMITED
from psxr.renderer.frame import Stats
from psxr.renderer.views import CONSOLE_SPLIT_DEPTH_Q12, ViewSetup
from psxr.scene.direction.cameras import hidden_from
from psxr.scene.direction.takes import Take
from psxr.scene.schema import Thing
from psxr.scene.snapshot import Snapshot

MAX_ARENA_BYTES = 1 << 31

# When the console's arena runs low, fewer and fewer faces are split, the nearest last.
_CONSOLE_ATTEMPTS_Q12 = (
    *(CONSOLE_SPLIT_DEPTH_Q12 >> halvings for halvings in range(3)),
    -UNLIMITED,
)
_NO_COUNTS = (0,) * len(TALLY.names or ())


class Tables:
    """An ordering table for each camera, over one arena."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self.setup = ViewSetup(snapshot)
        self._scratch = np.zeros(1, SCRATCH)
        self.lists: list[DrawList] = []
        self._arena_bytes = ARENA_BYTES

    @property
    def stats(self) -> Stats:
        *counts, words = self.lists[0].tally.item()
        return Stats._make([*counts, 4 * words])

    def build(self, takes: list[Take]) -> None:
        if self._snapshot.stage.scene.profile == "console":
            if not any(self.attempt(takes, depth_q12) for depth_q12 in _CONSOLE_ATTEMPTS_Q12):
                raise Error(
                    self._overflow_message(takes, f"the console's arena holds {ARENA_BYTES:,}")
                )
        elif not self.attempt(takes, UNLIMITED):
            if self.stats.arena_bytes > MAX_ARENA_BYTES:
                raise Error(self._overflow_message(takes, f"the limit is {MAX_ARENA_BYTES:,}"))
            self._arena_bytes, self.lists = self.stats.arena_bytes * 3 // 2, []
            self.attempt(takes, UNLIMITED)

    def attempt(self, takes: list[Take], split_within_q12: int) -> bool:
        """Write every take's packets, and say whether they fitted. The stats are right anyway."""
        self._make_lists(max(len(takes), 1))
        self.lists[0].tally[0] = _NO_COUNTS
        for take, out in zip(takes, self.lists, strict=False):
            out.heads.fill(END)
            hidden = hidden_from(self._snapshot.stage, take.described, takes)
            self._snapshot.hide(hidden)
            self._draw(take, out, split_within_q12)
            self._snapshot.show(hidden)
        return not overflowed(self.lists[0])

    def bytes_by_thing(
        self, takes: list[Take], split_within_q12: int
    ) -> collections.Counter[Thing]:
        """What each object, billboard and emitter asks of the arena. This spoils the tables."""
        stage, (instances, *_) = self._snapshot.stage, self._snapshot.meshes
        totals = collections.Counter[Thing]()
        for take in takes:
            self.attempt([take], split_within_q12)
            for thing, prop in stage.props.items():
                totals[thing] += 4 * int(instances["words"][prop.rows].sum())
            for emitter, words in zip(
                stage.scene.emitters, self._snapshot.emitters["words"], strict=True
            ):
                totals[emitter] += 4 * int(words)
        return +totals

    def _make_lists(self, count: int) -> None:
        depth_buffer = self._snapshot.stage.scene.look.depth == "buffer"
        if len(self.lists) != count or self.lists[0].has_depth != depth_buffer:
            first = new_draw_list(self._arena_bytes, depth_buffer)
            self.lists = [first._replace(heads=np.empty_like(first.heads)) for _ in range(count)]

    def _draw(self, take: Take, out: DrawList, split_within_q12: int) -> None:
        snapshot = self._snapshot
        self.setup.aim(take, split_within_q12)
        buffers = Buffers(self.setup.records, self._scratch, out)
        draw_meshes(buffers, snapshot.meshes)
        if len(snapshot.emitters):
            draw_particles(buffers, snapshot.emitters, snapshot.meshes.surfaces, snapshot.trails)

    def _overflow_message(self, takes: list[Take], limit: str) -> str:
        needed, stage = self.stats.arena_bytes, self._snapshot.stage
        heaviest = self.bytes_by_thing(
            takes, int(self.setup.record["split_within_q12"])
        ).most_common(3)
        names = ", ".join(f"{stage.label(thing)} ({size:,})" for thing, size in heaviest)
        return f"needs {needed:,} bytes of packets, and {limit}. The heaviest: {names}"
