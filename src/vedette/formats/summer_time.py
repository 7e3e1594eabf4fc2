"""From the readings of a wall clock to UTC, across the changes to and from summer time."""

from dataclasses import dataclass, field
from zoneinfo import ZoneInfo

import numpy as np

from vedette.core import paged
from vedette.core.arrays import Flags, Ints
from vedette.core.times import DAY, LATEST, MINUTE, to_datetime
from vedette.core.zones import offsets


@dataclass
class _Change:
    """A change of the clocks, and the rows around it. It skips or repeats the span from `low` to `high`."""

    low: int
    high: int
    is_forward: bool
    near: int = 0
    """How many rows are within a day of it."""
    first_after: int = LATEST
    rows: list[Ints] = field(default_factory=list)
    wall_ns: list[Ints] = field(default_factory=list)
    """The rows inside the span, and their times."""

    def see(self, wall_ns: Ints, first_row: int) -> None:
        rows = np.flatnonzero((wall_ns >= self.low - DAY) & (wall_ns < self.high + DAY))
        near = wall_ns[rows]
        self.near += len(near)
        self.first_after = int(near[near >= self.high].min(initial=self.first_after))
        inside = (near >= self.low) & (near < self.high)
        self.rows.append(first_row + rows[inside])
        self.wall_ns.append(near[inside])


def to_utc(wall_ns: Ints, zone: ZoneInfo, notes: list[str], out: Ints | None = None) -> Ints:
    """The times must be in the order of the rows, which tells the two passes of a repeated hour apart."""
    starts, aheads = offsets(zone)
    lows, highs = np.sort([starts[1:] + aheads[:-1], starts[1:] + aheads[1:]], axis=0)
    earliest, latest = paged.extremes(wall_ns)
    first = np.searchsorted(highs, earliest, side="right")
    changes = [
        _Change(int(lows[at]), int(highs[at]), aheads[at + 1] > aheads[at])
        for at in range(first, np.searchsorted(lows, latest, side="right"))
    ]
    if not changes:
        return paged.computed(lambda part: part - aheads[first], wall_ns, out=out)

    steps = wall_ns[1:], wall_ns[:-1]
    onward = slice(
        None, None, -1 if paged.count_of(np.less, *steps) > paged.count_of(np.greater, *steps) else 1
    )
    wall = wall_ns[onward]
    _show(wall, changes)
    followed, ran_on_in_spring, ran_on_in_autumn, repeated = False, 0, 0, []
    for change in changes:
        rows, inside = (
            np.concatenate([np.zeros(0, np.int64), *each]) for each in (change.rows, change.wall_ns)
        )
        if change.is_forward:
            if len(inside) and inside.max() + change.high - change.low >= change.first_after:
                ran_on_in_spring = change.high
            followed |= not len(inside) and change.near > 24
        elif len(inside):
            # A long table may go through the hour once for each of its entities.
            cuts = np.flatnonzero(np.diff(rows) > 1) + 1
            runs = zip(np.split(inside, cuts), rows[np.append(0, cuts)], strict=True)
            again = np.concatenate([_second_pass(run, wall[:start]) for run, start in runs])
            repeated.append((rows[again], change.high - change.low))
            followed |= bool(again.any())
            if len(np.unique(inside)) > 2 and earliest < change.low and change.high < latest:
                ran_on_in_autumn = change.high

    if ran_on := ran_on_in_spring or (not followed and ran_on_in_autumn):
        notes.append(
            f"The file's clock ignored the change of summer time on {to_datetime(ran_on):%Y-%m-%d}, so it "
            "was taken to keep its first distance from UTC. If it runs on UTC, give --timezone UTC."
        )
        return paged.computed(lambda part: part - aheads[first], wall_ns, out=out)
    times_ns = paged.computed(
        lambda part: part - aheads[np.searchsorted(highs, part, "right")], wall_ns, out=out
    )
    for rows, span_ns in repeated:
        paged.add_at(times_ns[onward], rows, span_ns)
    return times_ns


def _show(wall_ns: Ints, changes: list[_Change]) -> None:
    """Show each change the pieces that come near it."""
    for rows in paged.spans(wall_ns):
        earliest, latest = wall_ns[rows].min(), wall_ns[rows].max()
        for change in changes:
            if earliest < change.high + DAY and change.low - DAY <= latest:
                change.see(wall_ns[rows], rows.start)


def _second_pass(run_ns: Ints, earlier_ns: Ints) -> Flags:
    """Return which of some consecutive rows in a repeated hour belong to its second pass."""
    places = np.arange(len(run_ns))
    steps = np.diff(run_ns, prepend=run_ns[0])
    if steps.min() < -MINUTE:
        return places >= steps.argmin()
    # If rows are hourly or were sorted, the clock is not seen to go back. Each time then has twice the rows.
    _, starts, which, counts = np.unique(run_ns, True, True, True)
    before = earlier_ns[-counts[0] :]
    usual = np.sum(before == before[-1]) if len(before) else 1
    paged.release(before)
    doubled = bool(np.all(counts % 2 == 0) and counts[0] > usual)
    return np.asarray((places - starts[which] >= counts[which] // 2) & doubled)
