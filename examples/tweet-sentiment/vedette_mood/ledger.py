"""Counts texts by the day, and each only once. It keeps none of their words."""

from collections.abc import Callable, Iterable
from datetime import date, timedelta

from msgspec import Struct

from vedette_mood.blocks import Text
from vedette_mood.index import Tally

REMEMBERED = timedelta(days=7)


class Day(Struct, array_like=True):
    counts: list[int]
    """How many texts it had of each tone."""
    fingerprints: set[int]
    """They are forgotten once it has gained no text for a while. It then takes no more."""
    gained_on: date


class Ledger(Struct):
    days: dict[date, Day] = {}
    today: date = date.min
    """The days before this one are over."""

    def count(self, texts: Iterable[Text], tone_of: Callable[[str], int], now: date) -> tuple[set[date], int]:
        """Return the days that gained a text, and how many texts came too late to be told from a repeat."""
        gained, late = set(), 0
        remembered = [day.fingerprints for day in self.days.values() if day.fingerprints]
        known = set[int]().union(*remembered)
        for text in texts:
            if text.fingerprint in known:
                continue
            day = self.days.get(text.day) or Day([0, 0, 0], set(), now)
            if any(day.counts) and not day.fingerprints:
                late += 1
                continue
            day.counts[tone_of(text.words)] += 1
            day.fingerprints.add(text.fingerprint)
            self.days[text.day], day.gained_on = day, now
            known.add(text.fingerprint)
            gained.add(text.day)
        return gained, late

    def advance(self, now: date) -> None:
        self.today = max(self.today, now)
        for day in self.days.values():
            if now - day.gained_on > REMEMBERED:
                day.fingerprints.clear()

    def tally(self, day: date) -> Tally:
        return Tally(*self.days[day].counts) if day in self.days else Tally()

    def past(self) -> dict[date, Tally]:
        """Return the days that are over and had texts."""
        return {day: self.tally(day) for day in self.days if day < self.today}
