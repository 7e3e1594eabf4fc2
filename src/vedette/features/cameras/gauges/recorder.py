"""Turns what the gauges show into readings, and into an alert when one stays unreadable."""

import msgspec

from vedette.core import words
from vedette.core.batch import Batch, Parsed
from vedette.core.findings import Finding
from vedette.engine.services import Services
from vedette.features.cameras.gauges.service import Gauges
from vedette.features.cameras.gauges.settings import GaugeSettings
from vedette.store.blocks import Block
from vedette.store.notes import load_json_note, save_note
from vedette.vision.gauges.marking import Measurement
from vedette.vision.pictures import Picture
from vedette.vision.sighting import UNKNOWN

WATCHER = "gauges"
NOTE = "gauges without a value"


class Recorder:
    """For the judge's thread. A repeat is harmless, since a reading replaces one of the same time."""

    def __init__(self, services: Services, gauges: Gauges) -> None:
        self._services, self._index, self._gauges = services, services.store.series, gauges
        self._unknown_since_ns = load_json_note(services.store.database, NOTE, dict[int, int])
        """By the id of a gauge's series `visible`. It is saved, or restarts could put the alert off."""

    def record(self, photo: Block, picture: Picture, is_late: bool) -> dict[str, Measurement]:
        """Read a photo's gauges. A late one goes into the history, and says nothing of how things stand."""
        gauges = self._gauges
        due = (one for one in gauges.of_view(photo.device, photo.view) if gauges.is_due(one, photo.time_ns))
        measured = {gauge: gauges.read(gauge, photo, picture) for gauge in due}
        self._store(photo, measured)
        for gauge, measurement in () if is_late else measured.items():
            self._tell(gauge, measurement, photo.time_ns)
        return {gauge.name: measurement for gauge, measurement in measured.items()}

    def follow_settings(self, now_ns: int) -> None:
        """End the alerts of gauges that are gone, and give a new one its first reading at once."""
        wanted = {self._index.find(gauge.visible) for gauge in self._gauges.all}
        self._remember({id_: ns for id_, ns in self._unknown_since_ns.items() if id_ in wanted})
        why = "The settings no longer have this gauge."
        self._services.alerts.reconcile(WATCHER, [], lambda id_, _: id_ not in wanted, now_ns, why)
        for gauge in self._gauges.all:
            if self._index.find(gauge.visible) is None and (now := self._gauges.now(gauge)):
                self._store(now[0], {gauge: now[1]})

    def _store(self, photo: Block, measured: dict[GaugeSettings, Measurement]) -> None:
        readings: dict[int, float] = {}
        for gauge, (value, *_) in measured.items():
            if value is not None:  # By its inlet, it is converted if the gauge's unit has changed.
                readings[self._index.inlet(gauge.series)] = value
            readings[self._index.add(gauge.visible, own=True)] = float(value is not None)
        if readings:
            batch = Batch.of(list(readings), [photo.time_ns] * len(readings), list(readings.values()))
            self._services.intake.submit(Parsed(batch), photo.device).result()

    def _tell(self, gauge: GaugeSettings, measurement: Measurement, time_ns: int) -> None:
        series, holding = self._index.add(gauge.visible, own=True), []
        others = self._unknown_since_ns.copy()
        since_ns = min(others.pop(series, time_ns), time_ns)  # A clock may have been set back.
        self._remember(others | {series: since_ns} if measurement.value is None else others)
        if measurement.value is None:
            if (for_ns := time_ns - since_ns) < gauge.unknown_for.ns:
                return
            since = f" for {words.duration(for_ns)}" if for_ns else ""
            summary = f"{self._gauges.title(gauge)} has had no value{since}: {measurement.reason}."
            holding = [Finding(WATCHER, series, UNKNOWN, "began", time_ns, 0, summary)]
        self._services.alerts.reconcile(WATCHER, holding, lambda id_, _: id_ == series, time_ns)

    def _remember(self, unknown_since_ns: dict[int, int]) -> None:
        if unknown_since_ns != self._unknown_since_ns:
            save_note(self._services.store.database, NOTE, msgspec.json.encode(unknown_since_ns))
            self._unknown_since_ns = unknown_since_ns
