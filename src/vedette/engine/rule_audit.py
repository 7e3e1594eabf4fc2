"""Tells the log of rules that don't do what their writer will expect."""

import logging
import time
from collections.abc import Callable

from vedette.detect.rules.review import review
from vedette.settings.site import SiteSettings
from vedette.store.store import Store

log = logging.getLogger(__name__)

TIME_SHARE = 0.005
MOST_AT_ONCE = 20


class RuleAudit:
    """One thread calls `step`. A problem is logged once, for as long as it lasts."""

    def __init__(self, store: Store, settings: Callable[[], SiteSettings]) -> None:
        self._series, self._settings = store.series, settings
        self._has_all_series = store.partitions.count == 1
        self._seen: object = None
        self._next_s = 0.0
        self._told: set[tuple[str, str]] = set()

    def step(self) -> None:
        settings, series = self._settings(), self._series
        seen, started_s = (settings, len(series), series.revision), time.monotonic()
        if seen == self._seen or started_s < self._next_s or not self._has_all_series:
            return
        reviews = review(settings.detect, settings.rule_sets, list(series))
        problems = {(entry.rule.name, problem) for entry in reviews for problem in entry.problems}
        news = sorted(problems - self._told)
        for name, problem in news[:MOST_AT_ONCE]:
            log.warning('Rule "%s": %s', name, problem)
        if len(news) > MOST_AT_ONCE:
            log.warning(
                "The rules have %d more problems. `vedette check` lists them.", len(news) - MOST_AT_ONCE
            )
        self._seen, self._told = seen, problems
        self._next_s = started_s + (time.monotonic() - started_s) / TIME_SHARE
