"""Would I be told? How soon each likely fault of a series would reach whom, or what stands in the way."""

import time
from collections.abc import Iterable
from typing import Literal, NamedTuple

from vedette.alerts.service import OWN_DEVICE
from vedette.core import words
from vedette.core.faults import DEAD_SENSOR, STUCK_SENSOR, Fault, likely_faults
from vedette.core.series import Series
from vedette.core.times import HOUR, MINUTE
from vedette.detect.rules.matching import Matcher
from vedette.detect.rules.settings import Rule
from vedette.detect.settings import DetectSettings
from vedette.engine.services import Services
from vedette.replays import remedies
from vedette.replays.hearing import Audience, Heard
from vedette.replays.look_back import looking_back
from vedette.replays.trials import Raised, Trial, noticed_after, troubles

Obstacle = Literal[
    "no channel",
    "filtered",
    "failing",
    "paused",
    "hours",
    "unwatched",
    "imported",
    "learning",
    "too small",
    "silent",
    "stuck",
]

OBSTACLES: dict[Obstacle, str] = {
    "no channel": "There is no channel to send it to.",
    "filtered": "No channel takes an alert of this device and severity.",
    "failing": "Its channel is failing.",
    "paused": "Alerts of this device are paused.",
    "hours": "The message would wait for a channel's hours or delay.",
    "unwatched": "This is switched off for the series.",
    "imported": "Its readings were imported, so none are expected.",
    "learning": "The series is still being learned.",
    "too small": "It is too close to what counts as usual for the series.",
    "silent": "Its readings have stopped.",
    "stuck": "Its sensor is stuck.",
}

_BLINDING: dict[Obstacle, tuple[Fault, ...]] = {
    "silent": (DEAD_SENSOR,),
    "stuck": (STUCK_SENSOR, DEAD_SENSOR),
}
"""The alerts under which a sensor shows no fault, each with the faults that are tried all the same."""

NOTABLE_WAIT = 2 * MINUTE
KEPT_FOR = 6 * HOUR


class Remedy(NamedTuple):
    rule: Rule
    heard: Heard


class Prospect(NamedTuple):
    """What would come of one fault in one series, if it began now."""

    series: int
    source: Series
    fault: Fault
    heard: Heard | None
    noticed_ns: int | None
    """How soon it would raise an alert that matters, whether or not anybody hears of that."""
    obstacle: Obstacle | None
    """What holds the message back, or delays it."""
    remedy: Remedy | None = None
    is_in_trouble: bool = False
    """Whether it has an open alert, and so was tried as it was before."""

    @property
    def is_gap(self) -> bool:
        return not _is_in_time(self.heard, self.fault)

    @property
    def sentence(self) -> str:
        subject = self.fault.described(self.source)
        if self.heard:
            reach = f"{subject} would reach {' and '.join(self.heard.channels)} {soon(self.heard.after_ns)}"
            return f"{reach}, once the open alert is over." if self.is_in_trouble else f"{reach}."
        if self.noticed_ns is None:
            return f"{subject} would not be noticed."
        return f"{subject} would be noticed {soon(self.noticed_ns)}, but nobody would be told."


class Unprotected(NamedTuple):
    gaps: list[Prospect]
    """The faults that would be told too late or never, in the order of their series."""
    untried: int
    """How many series there was no time for."""


def soon(after_ns: int) -> str:
    """Say how soon something happens, no more exactly than it is known."""
    if after_ns < MINUTE:
        return "within a minute"
    minutes = after_ns / MINUTE
    return f"in about {words.duration((round(minutes) if minutes < 20 else 5 * round(minutes / 5)) * MINUTE)}"


def worth_trying(services: Services, ids: Iterable[int]) -> list[int]:
    """Leave out series without readings, another site's, Vedette's own, and housekeeping without a rule."""
    store, settings, plain = services.store, services.settings.detect, DetectSettings()
    totals, matcher = store.history.current(), Matcher(settings)

    def is_wanted(series: Series) -> bool:
        if series.fate or series.device == OWN_DEVICE or store.sites.of(series.device):
            return False
        return bool(plain.of(series).watch or settings.of(series).watch or matcher.of(series))

    return [id_ for id_ in ids if id_ < len(totals) and totals["count"][id_] and is_wanted(store.series[id_])]


def prospects(services: Services, series: int, with_remedies: bool = True) -> list[Prospect]:
    """Try each likely fault on a copy of the series' watchers. Nothing is stored, sent or switched."""
    with looking_back:
        if (trial := Trial.of(services, series)) is None:
            return []
        audience, found = Audience(services), []
        kinds = {alert.kind for alert in troubles(services, series)}
        for fault in likely_faults(services.quantity(series), trial.source):
            if blinded := [kind for kind, tried in _BLINDING.items() if kind in kinds and fault not in tried]:
                found.append(Prospect(series, trial.source, fault, None, None, blinded[0]))
                continue
            raised = trial.run(fault)
            heard = audience.first_to_hear(raised)
            noticed_ns = noticed_after(raised)
            obstacle = _obstacle(services, trial, audience, fault, raised, heard)
            prospect = Prospect(
                series, trial.source, fault, heard, noticed_ns, obstacle, is_in_trouble=bool(kinds)
            )
            if with_remedies and prospect.is_gap and audience.working:
                prospect = prospect._replace(remedy=_remedy(services, trial, audience, fault))
            found.append(prospect)
        return found


class SiteProtection:
    """The gaps of a whole site. What was worked out is kept for some hours, or until something changes."""

    def __init__(self, services: Services) -> None:
        self._services = services
        self._terms: object = None
        self._known: dict[int, tuple[int, list[Prospect]]] = {}

    def unprotected(self, patience_s: float = 5.0) -> Unprotected:
        """Work for about that long at most. The next call goes on where this one left off."""
        services, until_s = self._services, time.monotonic() + patience_s
        terms = services.settings, services.alerts.pauses(), Audience(services).working
        if terms != self._terms:
            self._terms, self._known = terms, {}
        known, ids = self._known, worth_trying(services, range(len(services.store.series)))
        for id_ in sorted(ids, key=lambda id_: known[id_][0] if id_ in known else 0):
            if time.monotonic() > until_s or (id_ in known and services.clock() - known[id_][0] < KEPT_FOR):
                break
            known[id_] = services.clock(), prospects(services, id_, with_remedies=False)
        gaps = [one for id_ in ids if id_ in known for one in known[id_][1] if one.is_gap]
        return Unprotected(gaps, sum(id_ not in known for id_ in ids))


def _is_in_time(heard: Heard | None, fault: Fault) -> bool:
    return heard is not None and heard.after_ns <= fault.in_time_ns


def _obstacle(
    services: Services,
    trial: Trial,
    audience: Audience,
    fault: Fault,
    raised: list[Raised],
    heard: Heard | None,
) -> Obstacle | None:
    if heard and heard.after_ns - heard.raised_ns >= NOTABLE_WAIT:
        is_paused = audience.is_paused(trial.source.device, audience.now_ns + heard.raised_ns)
        return "paused" if is_paused else "hours"
    if _is_in_time(heard, fault):
        return None
    if not heard and (mattering := [one for one in raised if one.alert.severity != "minor"]):
        wanting = {channel for one in mattering for channel in audience.wanting(one.alert)}
        if not wanting:
            return "filtered" if audience.channels else "no channel"
        if wanting.isdisjoint(audience.working):
            return "failing"
        is_paused = audience.is_paused(trial.source.device, audience.now_ns + mattering[0].after_ns)
        return "paused" if is_paused else "hours"
    watch = services.settings.detect.of(trial.source)
    if not watch.watch or (fault.shape is None and watch.silent is False):
        return "unwatched"
    if fault.shape is None and trial.source.is_imported:
        return "imported"
    return "learning" if services.progress(trial.series) < 1 else "too small"


def _remedy(services: Services, trial: Trial, audience: Audience, fault: Fault) -> Remedy | None:
    """Return the first rule with which the fault is told in time, and that the history never breaks."""
    taken = set(services.settings.rule_names)
    for rule in remedies.candidates(trial.source, trial.future, fault):
        if rule.name not in taken:
            heard = audience.first_to_hear(trial.run(fault, rule))
            if heard and _is_in_time(heard, fault) and not remedies.cries_wolf(services, rule, trial.series):
                return Remedy(rule, heard)
    return None
