"""The life cycle of alerts. Pure logic: the same code serves a file, a notebook and the server."""

from hashlib import blake2b
from typing import Literal

import msgspec
from msgspec import Struct, structs

from vedette.core.findings import Finding
from vedette.core.memory import Notes
from vedette.core.series import Series, SeriesIndex
from vedette.core.times import to_seconds


class Alert(Struct, frozen=True):
    """A finding with a life cycle."""

    id: str
    source: Series
    finding: Finding
    ended_ns: int | None = None
    accepted: bool = False
    """It closed because the change became the new normal, not because things went back."""
    acknowledged: bool = False
    real: bool | None = None
    row: int | None = None
    """For files and arrays: the row that raised it."""

    @property
    def series(self) -> str:
        return self.source.name

    @property
    def kind(self) -> str:
        return self.finding.kind

    @property
    def summary(self) -> str:
        return self.finding.summary

    @property
    def time(self) -> float:
        """When it began, in Unix seconds."""
        return to_seconds(self.finding.time_ns)

    @property
    def ended(self) -> float | None:
        return None if self.ended_ns is None else to_seconds(self.ended_ns)

    @property
    def state(self) -> Literal["open", "acknowledged", "cleared", "still changed"]:
        if self.ended_ns is None:
            return "acknowledged" if self.acknowledged else "open"
        return "still changed" if self.accepted else "cleared"

    def __repr__(self) -> str:
        return f"Alert(row={self.row}, time={self.time}, kind={self.kind!r}, summary={self.summary!r})"


Condition = tuple[str, int, str]


def condition(finding: Finding) -> Condition:
    return finding.watcher, finding.series, finding.kind


class AlertBook:
    """Keeps the open alerts, and matches each ending with its beginning."""

    def __init__(self, series: SeriesIndex, site: str = "") -> None:
        self._series = series
        self._site = site
        self.memory = Notes(dict[Condition, Alert], {})

    @property
    def open(self) -> dict[Condition, Alert]:
        return self.memory.value

    def enter(self, finding: Finding) -> Alert | None:
        """The alert that the finding opened or closed, if any."""
        key = condition(finding)
        if finding.change != "began":
            if (alert := self.open.pop(key, None)) is None:
                return None
            return structs.replace(alert, ended_ns=finding.time_ns, accepted=finding.change == "accepted")
        if key in self.open:
            return None
        source = self._series[finding.series]
        # Nothing local goes into the id, so that a replay, or another machine, arrives at the same one.
        identity = (self._site, source.key, finding.watcher, finding.kind, finding.time_ns)
        id_ = blake2b(msgspec.json.encode(identity), digest_size=10).hexdigest()
        return self.open.setdefault(key, Alert(id_, source, finding))
