"""Finds the devices that were heard only in passing. They stay off the overview, and give up their room."""

import numpy as np

from vedette.core.passers_by import may_be_passing
from vedette.core.series_index import CROWDED
from vedette.core.times import DAY, MINUTE
from vedette.detect.rules.matching import Matcher
from vedette.engine.services import Services

GONE_AFTER = 10 * MINUTE
KEPT_AT_LEAST = DAY


def passers_by(services: Services, quiet_ns: int = GONE_AFTER) -> list[str]:
    """Return the devices that came and went, and that no setting or alert is about. The oldest come first."""
    index, totals = services.store.series, services.store.history.current()
    brief = services.runner.pipeline.silence.heard_briefly()[: len(totals)]
    gone = np.flatnonzero(brief & (totals["last_ns"][: len(brief)] < services.clock() - quiet_ns)).tolist()
    if not (gone := [id_ for id_ in gone if not index[id_].fate and may_be_passing(index[id_])]):
        return []
    matcher, alerted = Matcher(services.settings.detect), services.alerts.alerted_series()
    unclaimed = {
        id_
        for id_ in gone
        if id_ not in alerted
        and not any(rule.group or rule.device not in (None, "*") for rule in matcher.of(index[id_]))
    }
    return [
        device
        for device in dict.fromkeys(index[id_].device for id_ in gone)
        if unclaimed.issuperset(index.of_device(device)) and not services.of_device(device).place
    ]


def make_room(services: Services) -> None:
    """Delete the passers-by of earlier days, but only once the limit of series is near."""
    index = services.store.series
    if index.count >= CROWDED * index.limit and (devices := passers_by(services, KEPT_AT_LEAST)):
        services.identity.remove(id_ for device in devices for id_ in index.of_device(device))
        services.audit("", "deleted passers-by", f"{len(devices):,} devices, to make room for new series")
