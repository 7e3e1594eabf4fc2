"""Sets damaged history files aside, says so, and takes them back when they are restored."""

from typing import NamedTuple

from vedette.core.events import Events
from vedette.core.times import MINUTE, WEEK, to_datetime
from vedette.store import segments
from vedette.store.database import Database
from vedette.store.history import History
from vedette.store.segments import Segment
from vedette.store.shelving import Shelver

CHECK_EVERY = MINUTE
CHECKED_READINGS = 1 << 23
TOLD_FOR = WEEK
MOST_NAMED = 5


class DamageChecked(NamedTuple):
    """The history has been checked. `trouble` says what is damaged, or is None if nothing is."""

    trouble: str | None


class Damage:
    """Sets damaged files aside, and takes sound ones back. One thread uses it at a time."""

    def __init__(self, database: Database, history: History, shelver: Shelver, events: Events) -> None:
        self._database = database
        self._history, self._keeper = history, history.view.soundness.keeper
        self._shelver = shelver
        self._events = events
        self._checked_ns: int | None = None
        self._turn = 0
        self._load()

    def step(self, now_ns: int) -> bool:
        """Say whether the live files have changed."""
        is_due = self._checked_ns is None or abs(now_ns - self._checked_ns) >= CHECK_EVERY
        if is_due:
            self._checked_ns = now_ns
            self._patrol()
        view, known = self._history.view, set(self.set_aside)
        found = [one for one in view.shelf.files if one.name in view.soundness.damaged]
        if not (is_due or found):
            return False
        if found:
            self._history.replace(self._shelver.set_aside(found))
            self._load()
        restored = self._take_back()
        if set(self.set_aside) - known:
            self._events.publish(
                DamageChecked(None)
            )  # So that an alert about other files doesn't hide these.
        recent = [one for one, at_ns in self.set_aside.items() if now_ns - at_ns < TOLD_FOR]
        self._events.publish(DamageChecked(_in_words(recent)))
        return bool(found or restored)

    def _patrol(self) -> None:
        """Find damage before a reader does: look for every file, and read the next few that are at hand."""
        view, readings = self._history.view, 0
        present = self._keeper.names(view.folder)
        for one in view.shelf.files:
            if one.name not in present and view.are_sound([one]):
                self._keeper.keep(view.folder / one.name)  # Only a copy was left.
        files = [one for one in view.shelf.files if self._keeper.is_at_hand(view.folder / one.name)]
        for _ in files:
            self._turn = (self._turn - 1) % len(files)
            view.are_sound([files[self._turn]])
            if (readings := readings + files[self._turn].readings) > CHECKED_READINGS:
                break

    def _take_back(self) -> list[Segment]:
        """Make files that were set aside live again if they are back and sound, and move others away."""
        view, restored = self._history.view, []
        present = self._keeper.names(view.folder) if self.set_aside else set()
        for one in self.set_aside:
            if one.name in present:
                view.soundness.forget(one.name)
                if one.kind != "outline" and view.soundness.holds(one):
                    restored.append(one)
                else:
                    self._shelver.move_away(one)
        if restored:
            self._history.replace(self._shelver.swap([], restored))
            self._load()
        return restored

    def _load(self) -> None:
        with self._database.read() as connection:
            self.set_aside = dict(
                sorted(segments.damaged_segments(connection).items(), key=lambda one: -one[1])
            )
            """When each was, the latest first."""


def _in_words(damaged: list[Segment]) -> str | None:
    if not damaged:
        return None
    names = ", ".join(one.name for one in damaged[:MOST_NAMED])
    names += f" and {len(damaged) - MOST_NAMED:,} more" if len(damaged) > MOST_NAMED else ""
    said = f"Damaged or missing in the history folder, and set aside: {names}."
    if not (lost := [one for one in damaged if one.kind != "outline"]):
        return f"{said} No reading is lost. Check the disk."
    first = to_datetime(min(one.first_ns for one in lost))
    last = to_datetime(max(one.last_ns for one in lost))
    return (
        f"{said} Up to {sum(one.readings for one in lost):,} readings from {first:%Y-%m-%d} to "
        f"{last:%Y-%m-%d} are left out until you copy that back from a backup. Check the disk."
    )
