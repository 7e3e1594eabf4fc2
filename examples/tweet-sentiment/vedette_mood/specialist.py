"""Turns one source's texts into daily readings, and has a concern while their mood is sour."""

from collections.abc import Iterator
from datetime import date, datetime, time, timedelta
from typing import Any

import msgspec
from msgspec import Struct

from vedette.core.settings import Section
from vedette.core.times import SECOND, from_datetime, to_datetime
from vedette.core.words import count
from vedette.signals.specialist import Concern, Measure, Observation, Picture, Specialist
from vedette_mood.blocks import fingerprint, read_block
from vedette_mood.ledger import Ledger
from vedette_mood.scorers import LEXICONS, Lexicon, Linear, Model, Tree
from vedette_mood.turns import follow

SOURED = "Mood has soured"

_DAY = timedelta(days=1)
_DRAWN_DAYS = 90


class MoodOptions(Section, frozen=True):
    lexicon: Lexicon = "vader"
    """What judges the texts if there is no model."""


class _Memory(Struct):
    ledger: Ledger
    last_block: int = 0
    reported_from: date = date.max
    """The first day that the last block reported. If it comes again, its readings may have been lost."""


class Mood(Specialist[MoodOptions]):
    Options = MoodOptions
    models = (Tree, Linear)
    rules = (SOURED,)
    saves_each_block = True

    model: Model | None

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._memory = _Memory(Ledger())
        self._concerns: list[Concern] | None = None

    def observe(self, content: bytes, time_ns: int, options: MoodOptions) -> Observation:
        texts, now = read_block(content, time_ns, self.zone), to_datetime(time_ns, self.zone).date()
        memory, ledger = self._memory, self._memory.ledger
        changed, late = ledger.count(texts, self.model.tone if self.model else LEXICONS[options.lexicon], now)
        if ledger.days and date.min < ledger.today < now:
            changed.add(ledger.today)
        ledger.advance(now)
        if (block := fingerprint(content)) != memory.last_block or changed:
            memory.last_block, memory.reported_from = block, min(changed, default=date.max)

        measures = list(self._measures(memory.reported_from))
        if measures or self._concerns is None:
            self._concerns = self._find_concerns()
        if late:
            measures.append(Measure("late_message_count", late))
        return Observation(measures, concerns=self._concerns)

    def picture(self) -> Picture | None:
        if not (past := sorted(self._memory.ledger.past().items())[-_DRAWN_DAYS:]):
            return None
        above = [tally.interval[1] - tally.mood for _, tally in past]
        below = [tally.mood - tally.interval[0] for _, tally in past]
        days = {
            "x": [day.isoformat() for day, _ in past],
            "y": [tally.mood for _, tally in past],
            "text": [count(tally.texts, "text") for _, tally in past],
            "error_y": {"array": above, "arrayminus": below},
            "mode": "markers",
        }
        caption = "Each day's index with its 95% interval. 0 is all negative, and 1 all positive."
        return Picture("Mood", caption, {"data": [days], "layout": {"yaxis": {"range": [0, 1]}}})

    def set_back(self, now_ns: int) -> None:
        ledger = self._memory.ledger
        ledger.today = min(ledger.today, to_datetime(now_ns, self.zone).date())

    def save(self) -> bytes:
        return msgspec.msgpack.encode(self._memory)

    def load(self, saved: bytes) -> None:
        self._memory = msgspec.msgpack.decode(saved, type=_Memory)

    def _measures(self, first: date) -> Iterator[Measure]:
        """Yield the days from `first` that are over. Old days alone would pass for a clock that went back."""
        ledger = self._memory.ledger
        for day in (first + _DAY * step for step in range((ledger.today - first).days)):
            tally = ledger.tally(day)
            low, high = tally.interval
            values = {"mood": tally.mood, "mood_low": low, "mood_high": high, "texts": tally.texts}
            yield from (Measure(name, value, time_ns=self._end_ns(day)) for name, value in values.items())

    def _find_concerns(self) -> list[Concern]:
        *_, turn = None, *follow(self._memory.ledger.past())
        if turn is None:
            return []
        summary = (
            f"The mood of {self.name} has soured: {turn.tally.mood:.2f} in {count(turn.tally.texts, 'text')} "
            f"since {turn.since:%a %d %b}; usually {turn.usual.level.mood:.2f}."
        )
        return [Concern("mood", "soured", summary, rule=SOURED)]

    def _end_ns(self, day: date) -> int:
        """Return the time of the day's last second, on the site's clocks."""
        return from_datetime(datetime.combine(day + _DAY, time(), self.zone)) - SECOND
