"""Turns the open alerts into demands on actuators. It runs between the engine's steps, so that the alerts
and the newest readings that it sees belong together.
"""

import threading
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from msgspec import structs

from vedette.alerts.holds import OLD_NEWS
from vedette.alerts.troubles import Troubles
from vedette.core.alert import Alert
from vedette.core.events import Question
from vedette.core.times import SECOND
from vedette.detect.rules.matching import Matcher
from vedette.engine.services import Services
from vedette.features.actuators.config import RESPONSE, ActuatorsConfig
from vedette.features.actuators.service import START, Actuators
from vedette.features.actuators.switching.responses import (
    USUAL_MAX_AGE,
    Heard,
    blinds,
    on_alert,
    on_calm,
    on_doubt,
    sets_off,
)
from vedette.features.actuators.switching.settings import Response
from vedette.features.actuators.switching.state import Demand
from vedette.settings.site import SiteSettings

_KIND = "no readings"


class Reviewing:
    """Every other source of demand may now say what it asks for. It never comes during a replay."""


@dataclass(frozen=True)
class WhatWasSeen(Question[Collection[str]]):
    """Asks what has been confirmed of an alert by other means, for the responses that wait for that."""

    alert: Alert


class Responses:
    """Turns alerts into demands on actuators. The engine's thread calls `review`."""

    def __init__(self, services: Services, actuators: Actuators) -> None:
        self._services, self._actuators, self._clock = services, actuators, services.clock
        self._store, self._alerts, self._runner = services.store, services.alerts, services.runner
        self._started_ns, self._replay_ends = self._clock(), self._store.journal.position
        self._open: list[Alert] = []
        self._loaded = -1, 0
        self._concerning: dict[Response, tuple[list[Alert], set[int]]] = {}
        self._matcher = Matcher(self._runner.pipeline.settings)
        self._matched_for: object = None
        self._series_of: dict[str, list[int]] = {}
        """By rule, the series that it is about, and those that it was about until they were deleted."""
        self._matched = self._matched_revision = 0
        self._troubles = Troubles(self._store, self._alerts, RESPONSE, "alarm")
        self._settings: SiteSettings | None = services.settings
        """The settings that the actuators go by, or None while they are taking up new ones."""
        self._awaited: set[str] = set()
        """The rules that responses name, until the watchers have them."""
        self._reviewing = threading.Lock()

    @contextmanager
    def changing_to(self, settings: SiteSettings) -> Iterator[None]:
        """Let every demand stand while settings change. Under half of a rename, it would seem to be over."""
        with self._reviewing:
            self._settings = None
        try:
            yield
        finally:
            named = {response.rule for response in settings[ActuatorsConfig].response}
            self._awaited = {rule.name for rule in settings.detect.rules if rule.name in named}
            self._settings = settings

    def review(self) -> None:
        with self._reviewing:
            if (settings := self._settings) is not self._services.settings or self._watchers_lag():
                return
            self._started_ns = min(self._started_ns, self._clock())  # In case the clock is set back.
            responses = settings[ActuatorsConfig].response
            bereft = {one: lost for one in responses if (lost := self._lost(one))}
            demands = [one for each in responses for one in self._demands(each)]
            demands += [one for each, lost in bereft.items() for one in on_doubt(each, f"{lost} is gone")]
            self._actuators.want("the responses", demands)
            self._tell_of(bereft, responses)
            self._services.events.publish(Reviewing())
            self._actuators.want(START, [])

    def reconsider(self) -> None:
        """Note that what responses go by has changed, though no alert has. Any thread may call this."""
        self._loaded = -1, 0

    def heard(self, series: int) -> Heard:
        """Return when the series was last heard, by this computer's clock even if the device's is slow."""
        time_ns, arrived_ns = self._runner.pipeline.rules.heard(series)
        return Heard(time_ns + self._services.intake.clocks.lag_ns(series), arrived_ns)

    def is_news(self, series: int) -> bool:
        """Return whether the newest reading may trigger: not if replayed, imported or from a backlog."""
        is_overtaken = self._runner.pipeline.rules.is_overtaken(series)
        return not is_overtaken and self.heard(series).is_news(self._started_ns)

    def open_alerts(self) -> list[Alert]:
        """Return this site's open alerts, as others' switch nothing. Names and verdicts may be 1 s old."""
        revision, now_ns = self._alerts.revision, self._clock()
        if revision != self._loaded[0] or (self._open and abs(now_ns - self._loaded[1]) >= SECOND):
            own, series = self._store.sites.own(self._store.alerts.newest(only_open=True)), self._store.series
            self._open = [structs.replace(one, source=series[one.finding.series]) for one in own]
            self._loaded, self._concerning = (revision, now_ns), {}
        return self._open

    def _watchers_lag(self) -> bool:
        if self._awaited:
            self._awaited -= {rule.name for rule in self._runner.pipeline.settings.rules}
        return bool(self._awaited) or self._runner.position < self._replay_ends

    def _demands(self, response: Response) -> Iterator[Demand]:
        causes, blind = self._sifted(response)
        for alert in causes:
            series, is_silence = alert.finding.series, alert.kind == "silent"
            if why := self._doubt(response, series, blind, is_silence):
                yield from on_doubt(response, why)
            else:
                fresh = (is_silence or self.is_news(series)) and not self._alerts.is_imported(alert)
                yield from on_alert(response, alert, fresh)
        if not causes:
            yield from self._calm(response, blind)

    def _sifted(self, response: Response) -> tuple[list[Alert], set[int]]:
        """Return the alerts that set the response off, and the series that it can't trust."""
        alerts = self.open_alerts()
        if response not in self._concerning:
            self._concerning[response] = (
                [alert for alert in alerts if sets_off(response, alert, self._seen(alert))],
                {alert.finding.series for alert in alerts if blinds(response, alert)},
            )
        return self._concerning[response]

    def _seen(self, alert: Alert) -> list[str]:
        return [finding for reply in self._services.events.ask(WhatWasSeen(alert)) for finding in reply]

    def _calm(self, response: Response, blind: set[int]) -> Iterator[Demand]:
        """Yield calm's demands. A safe-on actuator goes off only while every sensor for it is heard."""
        safe_on = {name for name, actuator in self._actuators.in_force.items() if actuator.home}
        if safe_on.isdisjoint(response.actuators):
            yield from on_calm(response, fresh=True)
            return
        watched = list(filter(self._is_expected, self._watched(response)))
        yield from on_calm(response, fresh=bool(watched) and all(map(self.is_news, watched)))
        if why := next(filter(None, (self._doubt(response, series, blind) for series in watched)), None):
            yield from (one for one in on_doubt(response, why) if one.actuator in safe_on)

    def _doubt(self, response: Response, series: int, blind: set[int], is_silence: bool = False) -> str:
        """Return why the series must not be acted on, or "" if it may be."""
        device = self._store.series[series].device
        if self._alerts.is_paused(device):
            return f"Alerts are paused for {device}"
        max_age_ns = self._max_age_ns(response)
        if self._services.vitals.deaf_since_ns:  # No `silent` alert would come to say so.
            max_age_ns = min(max_age_ns, OLD_NEWS)
        is_old = not is_silence and self.heard(series).is_stale(max_age_ns, self._clock())
        is_stale = series in blind or is_old
        return f"No fresh readings from {device}" if is_stale else ""

    def _max_age_ns(self, response: Response) -> int:
        if response.max_age:
            return response.max_age.ns
        rules = self._runner.pipeline.settings.rules
        ages = (rule.max_age.ns for rule in rules if rule.name == response.rule and rule.max_age)
        return max(ages, default=USUAL_MAX_AGE)

    def _lost(self, response: Response) -> str:
        """Return the name of a series that the response went by, if all are now deleted or retired."""
        name = ""
        for id_ in self._watched(response) if response.rule else ():
            if self._is_expected(id_):
                return ""
            name = self._store.series[id_].label
        return name

    def _tell_of(self, bereft: Mapping[Response, str], responses: Sequence[Response]) -> None:
        """What is gone never falls silent, so nothing else would tell of it."""
        troubles = {
            (one.cause, _KIND): (
                f'{lost} is gone, so the response to "{one.cause}" has nothing to go by. '
                f"Until it has, these stay in their safe state: {', '.join(one.actuators)}."
            )
            for one, lost in bereft.items()
        }
        self._troubles.withdraw_all_but({one.cause for one in responses}, "The response was removed.")
        self._troubles.report(troubles)

    def _is_expected(self, series: int) -> bool:
        return not (self._store.series[series].fate or self._runner.pipeline.silence.is_retired(series))

    def _watched(self, response: Response) -> Iterator[int]:
        """Yield the ids of the series that the response's rule is about, or was until they were deleted."""
        settings, series = self._runner.pipeline.settings, self._store.series
        if settings is not self._matched_for or series.revision != self._matched_revision:
            self._matcher, self._series_of, self._matched = Matcher(settings), {}, 0
            self._matched_for, self._matched_revision = settings, series.revision
        for id_ in range(self._matched, count := len(series)):
            one = series[id_]
            is_deleted = one.fate is not None and one.fate.into is None
            for rule in self._matcher.of(structs.replace(one, fate=None) if is_deleted else one):
                self._series_of.setdefault(rule.name, []).append(id_)
        self._matched = count
        ids = self._series_of.get(response.rule or "", ())
        return (id_ for id_ in ids if series[id_].matches(response.device))
