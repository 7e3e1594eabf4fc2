"""Follows one open condition: measures it, and says when it can be held back no longer."""

from msgspec import Struct, structs

from vedette.core import words
from vedette.core.findings import Finding
from vedette.core.series import Series
from vedette.core.times import EARLIEST, HOUR, LATEST, to_seconds
from vedette.detect.verdicts.looks import NO_SIZE, Appearance, Size, Stretch, grown
from vedette.detect.verdicts.verdict_memory import Ruling

GRACE_NS = 2 * HOUR
"""A verdict that is given at once also covers this much of what follows, unless that level lasts."""


class OpenCondition(Struct):
    finding: Finding
    ruling: Ruling | None = None
    """Why it is held back. It is None once the condition alerts."""
    lag_ns: int | None = None
    """How far the server's clock is ahead of the readings' times. None if they are not live."""
    size: Size = NO_SIZE
    last_ns: int = EARLIEST
    covered_ns: int | None = None
    """If its own alert was called false: up to when its peaks count as part of that."""

    @property
    def due_ns(self) -> int | None:
        """Return when, by the server's clock, the condition has been held back long enough."""
        if self.ruling is None or self.lag_ns is None or self.ruling.until_ns == LATEST:
            return None
        return self.ruling.until_ns + self.lag_ns

    def follow(self, stretch: Stretch) -> int | None:
        """Take readings up to the first that has to alert, and return that one's place in the stretch."""
        start = int(stretch.times_ns.searchsorted(self.last_ns, side="right"))
        if start == len(stretch.times_ns):
            return None
        fresh = stretch.only(slice(start, None)) if start else stretch
        # What happens later is not what the person judged, and must not pass for a false alarm.
        sizes = grown(self.size, fresh, LATEST if self.covered_ns is None else min(self.covered_ns, LATEST))
        times_ns, taken = fresh.times_ns, len(sizes)
        if self.ruling:
            held = self.ruling.holds(sizes, Appearance.of(self.finding).spread)
            held &= times_ns <= self.ruling.until_ns
            taken = taken if held.all() else int(held.argmin())
        if taken:
            self.size, self.last_ns = tuple(sizes[taken - 1].tolist()), int(times_ns[taken - 1])
        return None if taken == len(sizes) else start + taken

    def finding_at(self, stretch: Stretch, place: int, series: Series) -> Finding:
        """Return the condition's finding, as of the reading that ends the quiet."""
        index, time_ns, value, low, high, *_ = (column[place].item() for column in stretch)
        later = self.finding_after(time_ns, index)
        if time_ns <= self.finding.time_ns or "duration_s" in later.evidence or not low <= high:
            return later
        return structs.replace(
            later,
            summary=f"{series.label} is now {words.quantity(value, series.display, (high - low) / 4)}. "
            + later.summary,
            evidence=later.evidence | {"value": value, "low": low, "high": high},
        )

    def finding_after(self, time_ns: int, index: int) -> Finding:
        first = self.finding
        if time_ns <= first.time_ns:
            return structs.replace(first, change="began", index=index)
        waited_ns, evidence = time_ns - first.time_ns, dict(first.evidence)
        if "duration_s" in evidence:
            evidence["duration_s"] += to_seconds(waited_ns)
        summary = f"This looked like a false alarm {words.duration(waited_ns)} ago: {first.summary}"
        return structs.replace(
            first, change="began", time_ns=time_ns, index=index, summary=summary, evidence=evidence
        )
