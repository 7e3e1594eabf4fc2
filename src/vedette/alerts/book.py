"""The life cycle of alerts. Pure logic: the same code serves a file, a notebook and the server."""

from hashlib import blake2b

import msgspec
from msgspec import structs

from vedette.core.alert import Alert
from vedette.core.findings import Finding, rank
from vedette.core.memory import Notes
from vedette.core.series_index import SeriesIndex

Condition = tuple[str, int, str]


def condition(finding: Finding) -> Condition:
    return finding.watcher, finding.series, finding.topic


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
        """Return the alert that the finding opened, changed or closed, if any."""
        key = condition(finding)
        if finding.is_over:
            if (alert := self.open.pop(key, None)) is None:
                return None
            ended_ns = max(finding.time_ns, alert.finding.time_ns)
            last = structs.replace(alert.finding, index=finding.index)  # The reading that showed the end.
            why = (finding.summary or "It is no longer watched.") if finding.change == "withdrawn" else None
            return structs.replace(
                alert, finding=last, ended_ns=ended_ns, accepted=finding.change == "accepted", withdrawn=why
            )
        if alert := self.open.get(key):
            if finding.change == "began":
                return None
            self.open[key] = structs.replace(alert, finding=_brought_up_to_date(alert.finding, finding))
            return self.open[key]
        source = self._series[finding.series]
        # Nothing local goes into the id, so that a replay, or another machine, arrives at the same one.
        identity = (self._site, source.key, finding.watcher, finding.topic, finding.time_ns)
        id_ = blake2b(msgspec.json.encode(identity), digest_size=10).hexdigest()
        return self.open.setdefault(key, Alert(id_, source, finding))

    def reopen(self, alert: Alert) -> Alert:
        """Take in an alert under the id that it has, which may come from an earlier name of its rule."""
        return self.open.setdefault(condition(alert.finding), Alert(alert.id, alert.source, alert.finding))

    def rename(self, old: Finding, new: Finding, at_ns: int) -> Finding | None:
        """Keep an open alert under its rule's new name. Entering the result brings it up to date."""
        if (alert := self.open.pop(condition(old), None)) is None:
            return None
        self.open[condition(new)] = alert
        return structs.replace(
            alert.finding, change="changed", watcher=new.watcher, rule=new.rule, index=-1, as_of_ns=at_ns
        )


def _brought_up_to_date(old: Finding, new: Finding) -> Finding:
    """Return the new finding with the old one's beginning, and with a severity that never falls."""
    begins_to_matter = old.severity == "minor" and new.severity != "minor"
    return structs.replace(
        new,
        time_ns=old.time_ns,
        as_of_ns=new.latest_ns,
        severity=max(old.severity, new.severity, key=rank),
        mattered_ns=new.latest_ns if begins_to_matter else old.mattered_ns,
    )
