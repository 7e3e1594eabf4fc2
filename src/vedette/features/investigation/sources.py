"""The sources that a site has for a closer look, as its settings and its robots stand now."""

from collections.abc import Iterator
from typing import NamedTuple

from msgspec import structs

from vedette.connect.sources import SourcesConfig
from vedette.core.patterns import fits, merged
from vedette.core.times import SECOND
from vedette.engine.services import Services
from vedette.features.cameras.service import Cameras
from vedette.features.investigation.config import InvestigationConfig
from vedette.features.investigation.inquiry import LookSource
from vedette.features.investigation.settings import LookSettings
from vedette.features.robots.fleet import Fleet, Lookout

HURRIED_READINGS = 5
COSTS = {"polling": 1, "camera": 2, "sensor": 5, "robot": 10}
USUAL_DELAY = 3 * SECOND


class Offer(NamedTuple):
    source: LookSource
    places: tuple[str, ...]

    def covers(self, device: str, place: str) -> bool:
        if self.source.kind == "polling":
            return device == self.source.device
        return any(fits(place, one) for one in self.places if one)


class Sources:
    def __init__(self, cameras: Cameras, fleet: Fleet, services: Services) -> None:
        self._cameras, self._fleet, self._services = cameras, fleet, services
        self._latest: tuple[int, object, list[Offer]] = 0, None, []

    def lately(self, now_ns: int) -> list[Offer]:
        """Return the offers as they were up to a moment ago, for a caller that asks often."""
        then_ns, settings, offers = self._latest
        if abs(now_ns - then_ns) > SECOND // 10 or settings is not self._services.settings:
            self._latest = now_ns, self._services.settings, (offers := self.offers(now_ns))
        return offers

    def offers(self, now_ns: int) -> list[Offer]:
        offers = []
        for source, place in self._all(now_ns):
            given = self.settings_of(source.device)
            if given.use is not False and (
                not given.hours or given.hours.covers(now_ns, self._services.zone)
            ):
                cost = COSTS[source.kind] if given.cost is None else given.cost
                delay_ns = given.delay.ns if given.delay else source.delay_ns
                places = (place,) if given.places is None else given.places
                if source.kind == "robot":  # A checkpoint shows one place, whatever else the robot may cover.
                    places = (place,) if any(fits(place, one) for one in places) else ()
                offers.append(Offer(structs.replace(source, cost=cost, delay_ns=delay_ns), places))
        return offers

    def settings_of(self, device: str) -> LookSettings:
        entries = (
            entry
            for entry in self._services.settings[InvestigationConfig].look
            if self._services.store.series.goes_by(device, entry.device)
        )
        return merged(LookSettings(device=device), entries)

    def is_one(self, device: str) -> bool:
        """Return whether the device is a source of looks, so that its alerts come from a look already."""
        settings = self._services.settings
        return device in self._cameras.lenses or device in self._fleet.robots or device in settings.on_demand

    def _all(self, now_ns: int) -> Iterator[tuple[LookSource, str]]:
        settings = self._services.settings
        polled = (
            settings[SourcesConfig].polled if settings[InvestigationConfig].look or settings.on_demand else ()
        )
        for name in dict.fromkeys(sensor.device for sensor in polled):
            if name in settings.on_demand:
                sensor = LookSource("sensor", name, delay_ns=USUAL_DELAY, judges=frozenset([name]))
                yield sensor, self._services.of_device(name).place or ""
            elif every := self.settings_of(name).every:
                yield LookSource("polling", name, delay_ns=HURRIED_READINGS * every.ns), ""
        for name in list(self._cameras.lenses):
            camera = LookSource("camera", name, delay_ns=USUAL_DELAY, judges=self._scenes(name, "", now_ns))
            yield camera, self._services.of_device(name).place or ""
        for lookout in self._fleet.lookouts():
            if lookout.photo:
                yield self._robot(lookout, now_ns), lookout.place

    def _robot(self, lookout: Lookout, now_ns: int) -> LookSource:
        name, checkpoint = lookout.robot, lookout.checkpoint
        # Whoever has it go there on a timetable expects it to move at these hours.
        routes = robot.layout.route if (robot := self._fleet.robots.get(name)) else ()
        patrols = any(
            route.every and (not route.hours or route.hours.covers(now_ns, self._services.zone))
            for route in routes
            if checkpoint in route.checkpoints
        )
        allowed = patrols or self.settings_of(name).use
        return LookSource(
            "robot",
            name,
            checkpoint,
            delay_ns=round(lookout.delay_s * SECOND),
            judges=self._scenes(name, checkpoint, now_ns),
            unavailable=(lookout.unavailable or "") if allowed else "may not set out by itself now",
        )

    def _scenes(self, camera: str, view: str, now_ns: int) -> frozenset[str]:
        scenes = self._cameras.scenes
        return frozenset(
            scene.name
            for scene in scenes.of_view(camera, view)
            if scenes.is_learned(scene)
            and (not scene.during or scene.during.covers(now_ns, self._services.zone))
        )
