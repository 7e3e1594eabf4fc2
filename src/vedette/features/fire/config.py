"""The feature's keys in the settings, and how their forms are worded."""

from collections.abc import Iterable
from typing import ClassVar

from vedette.alerts.service import OWN_WATCHER
from vedette.core.alert import Alert
from vedette.core.patterns import may_meet
from vedette.core.series_index import SeriesIndex
from vedette.features.actuators.config import ActuatorsConfig
from vedette.features.fire.settings import FireSettings, Whereabouts
from vedette.features.fire.suppression import SILENCE_WATCHER, Suppression, check_suppression
from vedette.features.fire.watcher import FIRE, FIRE_DANGER, LONE_SIGN, FireWatch
from vedette.settings.site import SettingsPart, SiteSettings
from vedette.settings.ties import Thing, Tie, actuators, devices
from vedette.settings.watchers import WatcherPart
from vedette.web.extension import Wording

SUPPRESSION = "suppression in "
"""It goes before a place, for the series of Vedette's own alerts about the suppression there."""


class FireWatchSettings(WatcherPart, frozen=True):
    fire: tuple[FireSettings, ...] = ()
    whereabouts: tuple[Whereabouts, ...] = ()

    def build(self, series: SeriesIndex) -> FireWatch:
        return FireWatch(series, self.fire, self.whereabouts)


class FireConfig(SettingsPart, frozen=True):
    in_cluster: ClassVar = "fire", "suppression"

    fire: tuple[FireSettings, ...] = ()
    suppression: tuple[Suppression, ...] = ()

    def check(self, settings: SiteSettings) -> None:
        places = (device.place for device in settings.devices if device.place)
        check_suppression(self.suppression, settings[ActuatorsConfig].actuator, places, bool(self.fire))

    def ties(self, settings: SiteSettings) -> Iterable[Tie]:
        """A place's nodes confirm each other, and start its suppression."""
        for nodes in self.fire:
            near = (one.place for one in settings.devices if may_meet(nodes.device, one.device))
            yield Tie(devices(nodes.device) + [Thing("fire in", place) for place in near if place])
        for entry in self.suppression:
            switched = actuators(*(one.switch for one in entry.devices))
            yield Tie([Thing("fire in", entry.place), *switched], runs=entry)

    def watcher(self, settings: SiteSettings) -> FireWatchSettings:
        spots = (Whereabouts(entry.device, entry.place, entry.position) for entry in settings.devices)
        return FireWatchSettings(self.fire, tuple(spots) if self.fire else ())

    def rule_names(self) -> Iterable[str]:
        return (kind.name.capitalize() for kind in (FIRE, LONE_SIGN, FIRE_DANGER) if self.fire)

    def grounds(self, settings: SiteSettings, alert: Alert) -> Iterable[object]:
        source, watcher = alert.source, alert.finding.watcher
        if watcher in (FireWatch.name, SILENCE_WATCHER):
            yield self.fire, settings.of_device(source.device).place
        elif watcher == OWN_WATCHER and source.metric.startswith(SUPPRESSION):
            yield self.fire, [one for one in self.suppression if source.metric == SUPPRESSION + one.place]


FORMS = {
    "suppression": Wording(
        "Fire suppression",
        "a place's suppression",
        "The devices nearest to a fire start. This does not replace a certified fire alarm.",
        "place devices count",
        topic="actuators",
    ),
    "fire": Wording("Fire watch", "a fire watch", "Outdoor nodes that confirm each other's signs of fire."),
}
