"""What takes a pass over every series to know, kept for a while so that a live page stays cheap."""

import re
import threading
import time
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple

import numpy as np

from vedette.core.arrays import Flags, Ints
from vedette.core.events import Question
from vedette.core.patterns import fits
from vedette.detect.rules.review import review
from vedette.engine.services import FrontServices, Services
from vedette.settings.site import SiteSettings
from vedette.web.named_device import NamedDevice
from vedette.web.pages.gauges import by_weight
from vedette.web.passers_by import passers_by

KEPT_S = 2.0
TIME_SHARE = 0.01


class RetiredElsewhere(Question[Iterable[int]]):
    """Asks for the series of which another site, which watches them, expects no more readings."""


@dataclass(frozen=True, slots=True)
class Device:
    name: str
    title: str
    place: str
    series: list[int]
    """The ids of the device's series that have a reading, with those that matter most first."""

    @property
    def named(self) -> NamedDevice:
        return NamedDevice(self.name, self.title, self.place)


class RuleProblem(NamedTuple):
    entry: str
    """The name of the rule, or of its set."""
    text: str


@dataclass(frozen=True)
class Survey:
    settings: SiteSettings
    reporting: int
    devices: list[Device]
    """The devices by place, and then by name. The flags below are in this order."""
    owners: Ints
    """By series id, the position of its device, or -1."""
    learning: Flags
    has_rule: Flags
    heard: Flags
    """Whether any channel is told of the device's alerts."""
    rule_problems: list[RuleProblem]
    rules_applied: set[str]
    """The rules and sets that have a series here."""
    passers_by: list[str]
    """The devices that were heard only in passing, and are not among the others."""

    def devices_with(self, series: Flags) -> Flags:
        """Flag the devices that have one of the flagged series."""
        owners = self.owners[np.flatnonzero(series[: len(self.owners)])]
        return np.bincount(owners[owners >= 0], minlength=len(self.devices)) > 0


class Surveyor:
    """Keeps a recent survey of this partition. Any thread may use it."""

    def __init__(self, services: Services) -> None:
        self.services = services
        self._lock = threading.Lock()
        self._survey: Survey | None = None
        self._expires_s = 0.0

    def current(self) -> Survey:
        """New series and new settings show at once. Only the end of learning may show late."""
        with self._lock:
            reporting, known = _expected(self.services), self._survey
            started_s = time.monotonic()
            if (
                known is None
                or known.settings is not self.services.settings
                or known.reporting != reporting.sum()
                or started_s > self._expires_s
            ):
                known = self._survey = _survey(self.services, reporting)
                self._expires_s = started_s + max(KEPT_S, (time.monotonic() - started_s) / TIME_SHARE)
            return known


def in_order(device: Device | NamedDevice) -> tuple[bool, str, str, str]:
    """Return a sort key: by place, and then by name."""
    return not device.place, natural(device.place), natural(device.title), device.name


def unknown_devices(services: FrontServices, missing: Iterable[int]) -> list[NamedDevice]:
    """Return the devices of partitions that don't answer, in order, as far as the settings describe them."""
    settings, partitions = services.settings, services.store.partitions
    names = (name for partition in missing for name in partitions.devices_of(partition))
    entries = ((name, settings.of_device(name)) for name in names if settings.carried_on(name) == name)
    devices = (NamedDevice(name, entry.name or name, entry.place or "") for name, entry in entries)
    return sorted(devices, key=in_order)


def _expected(services: Services) -> Flags:
    """Flag the series that have a reading, and are not retired."""
    flags: Flags = services.store.history.current()["count"] > 0
    retired = np.flatnonzero(services.runner.pipeline.silence.retired()).tolist()
    ids = np.fromiter(chain(retired, *services.events.ask(RetiredElsewhere())), np.int64)
    flags[ids[ids < len(flags)]] = False
    return flags


def _survey(services: Services, reporting: Flags) -> Survey:
    settings, index, progress = services.settings, services.store.series, services.progress
    members: dict[str, list[int]] = {}
    for id_ in np.flatnonzero(reporting).tolist():
        members.setdefault(index[id_].device, []).append(id_)
    passing = passers_by(services)
    for name in passing:
        members.pop(name, None)
    devices = [
        Device(
            name,
            index[ids[0]].device_title or name,
            services.of_device(name).place or "",
            by_weight(services, ids),
        )
        for name, ids in members.items()
        if settings.carried_on(name) == name  # A replacement shows as the device that it carries on.
    ]
    devices.sort(key=in_order)
    owners = np.full(len(reporting), -1)
    for position, device in enumerate(devices):
        owners[device.series] = position

    reviews = review(settings.detect, settings.rule_sets, list(index))
    ruled = {id_ for one in reviews for id_ in one.series}
    scopes = {(channel.device, channel.place) for channel in settings.channels}
    flags = [
        (
            any(progress(id_) < 1 for id_ in device.series),
            not ruled.isdisjoint(device.series),
            any(index.goes_by(device.name, name) and fits(device.place, place) for name, place in scopes),
        )
        for device in devices
    ]
    learning, has_rule, heard = np.array(flags, np.bool_).reshape(-1, 3).T
    problems = [
        RuleProblem(one.rule_set or one.rule.name, f"{one.rule.name}: {problem}")
        for one in reviews
        for problem in one.problems
    ]
    applied = {one.rule_set or one.rule.name for one in reviews if one.series or one.replaced}
    return Survey(
        settings, int(reporting.sum()), devices, owners, learning, has_rule, heard, problems, applied, passing
    )


def natural(name: str) -> str:
    """Return a sort key that puts "Pump 2" before "pump 10"."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(12), name.casefold())
