"""What the record of a place or a device holds. Once it is signed, it keeps those series and those days."""

from collections.abc import Sequence
from datetime import date
from typing import NamedTuple

from vedette.core.series_index import SeriesIndex
from vedette.core.times import MINUTE
from vedette.core.zones import find_zone
from vedette.engine.services import Services
from vedette.features.reports.inspection import Inspection
from vedette.features.reports.signoffs import SignOff, add_signoff, signoffs_of

# What is signed ends a little before the signature, since the latest readings may still be on their way.
IN_TRANSIT = 5 * MINUTE


class Signature(NamedTuple):
    signoff: SignOff
    holds: bool
    """Whether the readings are still those that were signed."""
    is_partial: bool
    """It was given before the period was over."""


class Record:
    def __init__(
        self,
        services: Services,
        place: str,
        device: str,
        days: tuple[date, date],
        devices: Sequence[str],
        may_be_any: bool = True,
    ) -> None:
        """It is of either a `place` or a `device`. `devices` are those that this stands for now.

        This is one partition's part. Without `may_be_any`, it has only temperatures and series with a rule.
        """
        self._services, index = services, services.store.series
        self._about = place, device, str(days[0]), str(days[1])
        self.title = place or index.title(device)
        signoffs = signoffs_of(services.store.database, place, index.names(device))
        self._signoffs = [one for one in signoffs if (one.first_day, one.last_day) == self._about[2:]]
        self.other_periods = sorted({(one.first_day, one.last_day) for one in signoffs} - {self._about[2:]})
        zone = next((find_zone(one.zone) for one in self._signoffs if one.zone), None)
        self.inspection = Inspection(services, *days, zone)
        self._present = self.inspection.series_of(devices, may_be_any)
        self.ids = list(dict.fromkeys(id_ for one in self._signoffs for id_ in self._signed(one)))
        if all(map(self._is_partial, self._signoffs)):
            self.ids = list(dict.fromkeys(self.ids + self._present))
        self.left_out = [index[id_] for id_ in self._present if id_ not in self.ids]
        """The series that have come to the place or the device since its whole period was signed."""

    def signatures(self) -> list[Signature]:
        return [
            Signature(one, one.digest == self._digest(one), self._is_partial(one)) for one in self._signoffs
        ]

    def sign(self, who: str, note: str, at_ns: int | None = None) -> None:
        """The parts of one signature have the same time."""
        inspection, at_ns = self.inspection, at_ns or self.inspection.now_ns
        until_ns = min(inspection.span.end_ns, at_ns - IN_TRANSIT)
        digest, zone = inspection.digest(self.ids, until_ns), inspection.zone.key
        signoff = SignOff(*self._about, at_ns, who, note, until_ns, digest, self.ids, zone)
        add_signoff(self._services.store.database, signoff)

    def _signed(self, signoff: SignOff) -> list[int]:
        return (
            self._present if signoff.series is None else signed_series(self._services.store.series, signoff)
        )

    def _digest(self, signoff: SignOff) -> str:
        ids = self._signed(signoff)
        return self.inspection.digest(sorted(ids) if signoff.series is None else ids, signoff.until_ns)

    def _is_partial(self, signoff: SignOff) -> bool:
        return signoff.until_ns < self.inspection.span.end_ns


def signed_series(index: SeriesIndex, signoff: SignOff) -> list[int]:
    """Return the series in which the signed ones go on, less those that were deleted."""
    return [id_ for id_ in dict.fromkeys(map(index.final, signoff.series or ())) if not index[id_].fate]
