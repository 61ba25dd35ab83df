"""Fitting plans into VRAM: enlarged while there is room, shrunk when there is not."""

import heapq
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass

from psxr.assets.textures.plans import Need, Plan
from psxr.assets.textures.space import Position, Rectangle, Space
from psxr.errors import Error

_ONE_MEGABYTE, _TWO_MEGABYTES = 512, 1024  # Rows of VRAM.
_ENLARGEMENTS = (128, 8, 4, 2, 1)
_RETRY_SHARE = 0.94  # After a failure, shrink to this much of the area that was tried.


@dataclass(frozen=True)
class Layout:
    """Where everything goes."""

    rows: int
    plans: list[Plan]
    positions: list[list[Position]]  # For each need of each plan.
    short: bool  # Whether textures were shrunk to make room.


def lay_out(plans: list[Plan], reserved: Sequence[Rectangle], console: bool) -> Layout:
    """The first of these that fits: 1 MB, 2 MB unless `console`, then ever smaller textures."""
    for rows in (_ONE_MEGABYTE,) if console else (_ONE_MEGABYTE, _TWO_MEGABYTES):
        for most in (1,) if console else _ENLARGEMENTS:
            enlarged = [plan.enlarged(most) for plan in plans]
            if (positions := _place(enlarged, Space(rows, reserved))) is not None:
                return Layout(rows, enlarged, positions, short=False)
    room = Space(rows, reserved).free_area
    for shrunk in _shrinking(plans, room):
        if (positions := _place(shrunk, Space(rows, reserved))) is not None:
            return Layout(rows, shrunk, positions, short=True)
    raise Error(
        f"the textures do not fit in the {room // 512} KiB of VRAM that the frame leaves, even "
        f"when shrunk; use a smaller frame or fewer textures (there are {len(plans)})"
    )


def _shrinking(plans: list[Plan], room: int) -> Iterator[list[Plan]]:
    """Ever smaller sets of plans. The one that takes the most VRAM always shrinks next."""
    plans = plans[:]
    largest = [(-plan.area, number) for number, plan in enumerate(plans)]
    heapq.heapify(largest)
    area, target = sum(plan.area for plan in plans), float(room)
    while largest:
        _, number = heapq.heappop(largest)
        if smaller := plans[number].smaller():
            area += smaller.area - plans[number].area
            plans[number] = smaller
            heapq.heappush(largest, (-smaller.area, number))
        if area <= target or not largest:
            yield plans[:]
            target = area * _RETRY_SHARE


def _place(plans: list[Plan], space: Space) -> list[list[Position]] | None:
    keys = [[_key(plan, number) for number in range(len(plan.needs))] for plan in plans]
    needs: dict[Hashable, Need] = {}
    for plan, plan_keys in zip(plans, keys, strict=True):
        needs.update(zip(plan_keys, plan.needs, strict=True))
    if sum(need.shape.area for need in needs.values()) > space.free_area:
        return None

    positions = {
        key: need.home
        for key, need in needs.items()
        if need.home is not None and space.place_at(need.home, need.shape)
    }
    # Tallest first keeps the rows even, and leaves the gaps to the palettes.
    others = [key for key in needs if key not in positions]
    for key in sorted(others, key=lambda key: (-needs[key].shape.height, -needs[key].shape.width)):
        if (position := space.place(needs[key].shape)) is None:
            return None
        positions[key] = position
    return [[positions[key] for key in plan_keys] for plan_keys in keys]


def _key(plan: Plan, number: int) -> Hashable:
    """Needs with equal keys share their room, as the palettes of one TIM share its texels."""
    if number == 0 and plan.tim and plan.bits < 16:
        return plan.needs[0], plan.tim.image.words.tobytes()
    return plan, number
