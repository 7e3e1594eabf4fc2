"""Rules on a made-up clock."""

import tomllib

from vedette.core.batch import Batch, State
from vedette.core.records import Configured, Readings, Started, Tick
from vedette.core.series import Series
from vedette.core.series_index import SeriesIndex
from vedette.core.settings import decode_settings, encode_settings
from vedette.core.times import SECOND
from vedette.detect.rules.settings import Rule
from vedette.detect.rules.states import TestedStates as States
from vedette.detect.settings import DetectSettings, Watch
from vedette.engine.pipeline import Pipeline

START_S = 1_767_571_200  # Monday, 5 January 2026, 00:00 UTC
M, H = 60, 3600


def rules(*written):
    """Each is the inside of a TOML inline table, or a Rule."""
    return tuple(
        one
        if isinstance(one, Rule)
        else decode_settings({"name": "limit"} | tomllib.loads(f"rule = {{ {one} }}")["rule"], Rule)
        for one in written
    )


def ns(time_s):
    return round((START_S + time_s) * 1000) * (SECOND // 1000)


class Timeline:
    """Times are seconds from the start. `log` has each change as (time, "open" or "clear")."""

    def __init__(self, *written, timezone="UTC", watch=()):
        self.series = SeriesIndex()
        self.settings = DetectSettings(0.5, timezone, (Watch(watch=False), *watch), rules(*written))
        self.pipeline = Pipeline(self.series, self.settings)
        self.log, self.alerts, self.latest = [], [], {}

    def send(self, time_s, value=None, device="freezer", **values):
        """Live, after the timers that are due before then."""
        values = values or {"temperature": value}
        self.wait(time_s - 0.001)
        self.deliver([(time_s, metric, value) for metric, value in values.items()], time_s, device)

    def backlog(self, readings, arrived_s):
        self.deliver([(time_s, "temperature", value) for time_s, value in readings], arrived_s)

    def deliver(self, rows, arrived_s, device="freezer"):
        states = tuple(State(device, name, ns(at), text) for at, name, text in rows if isinstance(text, str))
        States(self.settings).give_series(states, self.series)
        numbers = [
            (self.series.add(Series(device, metric)), ns(at), value)
            for at, metric, value in rows
            if not isinstance(value, str)
        ]
        batch = Batch.of(*zip(*numbers, strict=True)) if numbers else Batch.empty()
        self.apply(Readings(batch, states, None if arrived_s is None else ns(arrived_s)))

    def wait(self, until_s):
        while (due_ns := self.pipeline.deadline_ns()) is not None and due_ns <= ns(until_s):
            self.apply(Tick(at_ns=due_ns))

    def restart(self, down_s, up_s):
        saved, self.pipeline = self.pipeline.save(), Pipeline(self.series, DetectSettings())
        self.pipeline.load(saved)
        self.apply(Started(ns(down_s), at_ns=ns(up_s)))

    def configure(self, time_s, *written):
        self.settings = DetectSettings(0.5, self.settings.timezone, self.settings.watch, rules(*written))
        self.apply(Configured(encode_settings(self.settings), at_ns=ns(time_s)))

    def apply(self, record):
        for alert in self.pipeline.apply(record):
            opens, is_known = alert.ended_ns is None, alert.id in self.latest
            self.latest[alert.id] = alert
            if opens and is_known:
                continue
            words = ("stale", "fresh") if alert.kind == "stale" else ("open", "clear")
            words = (words[0], "withdrawn") if alert.withdrawn else words
            self.log.append(((alert.time if opens else alert.ended) - START_S, words[not opens]))
            self.alerts += [alert] * opens

    @property
    def changes(self):
        return [change for _, change in self.log]

    @property
    def summaries(self):
        return [alert.summary for alert in self.alerts]
