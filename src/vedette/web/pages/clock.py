"""Times as a page words them: on the site's wall clock, wherever it is looked at."""

from dataclasses import dataclass
from datetime import datetime
from zoneinfo import ZoneInfo

from vedette.core import words
from vedette.core.times import MINUTE, SECOND, to_datetime


@dataclass(frozen=True)
class Clock:
    now_ns: int
    zone: ZoneInfo

    def local(self, time_ns: int) -> datetime:
        return to_datetime(time_ns, self.zone)

    def day(self, time_ns: int) -> str:
        """Like "today" or "Tue 9 Mar", and with the year if that is another."""
        moment, now = self.local(time_ns), self.local(self.now_ns)
        if near := {0: "today", 1: "yesterday", -1: "tomorrow"}.get((now.date() - moment.date()).days):
            return near
        return f"{moment:%a} {moment.day} {moment:%b}" + (
            f" {moment.year}" if moment.year != now.year else ""
        )

    def when(self, time_ns: int) -> str:
        return f"{self.day(time_ns)} {self.local(time_ns):%H:%M}"

    def ago(self, time_ns: int) -> str:
        age_ns = self.now_ns - time_ns
        if age_ns < -MINUTE:
            return f"in {words.duration(-age_ns)}"
        return "just now" if age_ns < 10 * SECOND else f"{words.duration(age_ns)} ago"
