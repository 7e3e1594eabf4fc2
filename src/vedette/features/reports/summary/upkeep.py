"""What needs seeing to: batteries, sensors that have stopped, and gaps in protection."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from vedette.core import words
from vedette.core.patterns import fits
from vedette.core.series import Series
from vedette.core.times import DAY, HOUR
from vedette.engine.services import Services
from vedette.features.reports.summary.alerts import when
from vedette.features.reports.summary.text import Line, Weighed, named
from vedette.replays.protection import Obstacle, Prospect
from vedette.web.replies import link

LOW_BATTERY = 20
"""In percent. It is above the limit of the ready-made rule, so that there is time to buy one."""
_LOW_FLAGS = {"*battery?low": 1, "*low?battery": 1, "*battery?ok": 0}

_SHARED: dict[Obstacle | None, tuple[str, str]] = {
    "no channel": ("Alerts of {} reach nobody, since there is no channel.", "/settings/notifications"),
    "filtered": ("No channel takes some alerts of {}.", "/settings/notifications"),
    "failing": ("Alerts of {} go to a channel that is failing.", "/settings/notifications"),
    "paused": ("Alerts are paused for {}.", "/settings/maintenance"),
    "hours": ("Alerts of {} may wait for a channel's hours or delay.", "/settings/notifications"),
    "learning": ("Still learning, so a fault may be missed: {}.", "/settings/rules"),
}
"""The obstacles that many series have in common. Each gets one line."""


class Exposure(NamedTuple):
    """A fault that would be told too late, or never."""

    obstacle: Obstacle | None
    device: str
    title: str
    series: str
    fault: str
    after_ns: int | None


def exposure_of(services: Services, gap: Prospect) -> Exposure:
    source, after_ns = gap.source, gap.heard.after_ns if gap.heard else None
    title = services.store.series.title(source.device)
    return Exposure(gap.obstacle, source.device, title, source.name, gap.fault.described(source), after_ns)


def low_batteries(services: Services, ids: Sequence[int]) -> list[Weighed]:
    """Write a line for each device, weighed by its need. Volts say too little without the kind of cell."""
    index, values = services.store.series, services.store.history.current()["last_value"]
    levels: dict[str, float] = {}
    for id_ in ids:
        series, value = index[id_], float(values[id_])
        if _is_low_flag(series, value):
            levels.setdefault(series.device, LOW_BATTERY + 1)
        elif series.unit == "%" and value <= LOW_BATTERY and services.quantity(id_).name == "battery":
            levels[series.device] = value
    return [(-level, _battery_line(index.title(device), device, level)) for device, level in levels.items()]


def _battery_line(title: str, device: str, level: float) -> Line:
    state = f"at {level:.0f}%" if level <= LOW_BATTERY else "low"
    return Line(f"{title}: the battery is {state}.", link("/device", name=device))


def stopped(services: Services, ids: Sequence[int], at_ns: int) -> list[int]:
    """Return the series that were overdue at that time, and have not reported since."""
    last_ns = services.store.history.current()["last_ns"]
    timeouts_ns = np.full(len(last_ns), float(DAY))
    known = services.runner.pipeline.silence.timeouts_ns()[: len(last_ns)]
    timeouts_ns[: len(known)] = np.where(np.isfinite(known), np.maximum(known, HOUR), DAY)
    return [id_ for id_ in ids if at_ns - last_ns[id_] > timeouts_ns[id_]]


def stopped_lines(services: Services, ids: Sequence[int]) -> Iterator[Line]:
    last_ns = services.store.history.current()["last_ns"]
    for name, own in by_device(services, ids):
        since = when(int(last_ns[own].max()), services.zone)
        yield Line(
            f"{name}: no readings since {since}.", f"/series/{services.store.partitions.site_id(own[0])}"
        )


def gap_lines(services: Services, unrecorded_ns: Mapping[int, int]) -> Iterator[Weighed]:
    for name, own in by_device(services, sorted(unrecorded_ns, key=lambda id_: -unrecorded_ns[id_])):
        lost_ns, address = unrecorded_ns[own[0]], f"/series/{services.store.partitions.site_id(own[0])}"
        yield lost_ns, Line(f"{name}: no readings for {words.duration(lost_ns)} in all.", address)


def unprotected_lines(gaps: Sequence[Exposure]) -> Iterator[Line]:
    """What keeps every message back comes first. What was switched off or imported is no news."""
    for obstacle, (text, address) in _SHARED.items():
        if devices := [one.title for one in gaps if one.obstacle == obstacle]:
            yield Line(text.format(named(devices)), address)
    missed = defaultdict(list)
    for one in gaps:
        if one.obstacle == "too small":
            missed[one.fault, one.after_ns is not None].append(one)
    for (fault, is_late), alike in sorted(missed.items(), key=lambda entry: entry[0][1]):
        latest_ns = max(one.after_ns or 0 for one in alike)
        outcome = f"could take {words.duration(latest_ns)} to be told" if is_late else "would not be noticed"
        address = link("/device", name=alike[0].device)
        yield Line(f"{fault} {outcome}: {named(one.series for one in alike)}.", address)


def _is_low_flag(series: Series, value: float) -> bool:
    metric = series.metric.casefold()
    return "battery" in metric and any(
        value == low and fits(metric, name) for name, low in _LOW_FLAGS.items()
    )


def by_device(services: Services, ids: Sequence[int]) -> Iterator[tuple[str, list[int]]]:
    """Yield each device's series among these, under the device's name if they are most of what it has."""
    index, owned = services.store.series, defaultdict(list)
    for id_ in ids:
        owned[index[id_].device].append(id_)
    for device, own in owned.items():
        is_most = device and 2 * len(own) > len(index.of_device(device))
        yield index.title(device) if is_most else named(index[id_].name for id_ in own), own
