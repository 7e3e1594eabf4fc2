"""Runs the controllers on the readings that the engine has just scored."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import partial

import msgspec
import numpy as np

from vedette.alerts.troubles import Troubles
from vedette.core.errors import VedetteError
from vedette.core.series import Series
from vedette.core.times import DAY, HOUR, MINUTE
from vedette.engine.events import CanWait
from vedette.engine.services import Services
from vedette.features.actuators.config import CONTROLLER
from vedette.features.actuators.control.follower import WRONG_UNIT, Follower, Reading, furthest
from vedette.features.actuators.control.loop import Loop
from vedette.features.actuators.control.settings import Controller, Proportional
from vedette.features.actuators.control.span import NOISE_FROM, Verdicts
from vedette.features.actuators.responses import Responses, Reviewing
from vedette.features.actuators.service import Actuators
from vedette.features.actuators.switching.state import Demand
from vedette.features.renames import Named, followed
from vedette.formats.parquet import Selection
from vedette.learn.virtual.sensors import find_source
from vedette.settings.feeds import fingerprint
from vedette.store.notes import load_json_note, save_note

_KIND = "no readings"
_NAMES, _SPANS = "names of controllers", "spans of controllers"
_LOOK_BACK = MINUTE, 3 * HOUR, 3 * DAY


class Controllers:
    """Runs the controllers. The engine's thread calls `review`."""

    def __init__(self, services: Services, responses: Responses, actuators: Actuators) -> None:
        self._series, self._alerts, self._runner = services.store.series, services.alerts, services.runner
        self._responses, self._actuators, self._clock = responses, actuators, services.clock
        self._store = services.store
        self._known = load_json_note(self._store.database, _NAMES, list[Named])
        self._verdicts = load_json_note(self._store.database, _SPANS, dict[str, Verdicts])
        """What has been found of each proportional controller's span, by a digest of its calibration."""
        self._loops: dict[str, Loop | Follower] = {}
        """Each is under its controller's first name."""
        self._ids: dict[Series, int] = {}
        self._ids_among = 0, 0
        self._sound_ns: dict[str, int] = {}
        self._troubles = Troubles(services.store, services.alerts, CONTROLLER, "alarm")
        services.events.on(Reviewing, lambda _: self.review())
        services.events.on(CanWait, self._can_wait)

    @property
    def followers(self) -> list[Follower]:
        return [one for one in self._loops.values() if isinstance(one, Follower)]

    def configure(self, controllers: Sequence[Controller]) -> None:
        marks = {one.name: fingerprint(one.test) for one in controllers}
        known = [one for one in followed(self._known, marks) if not one.is_gone]
        self._loops = {
            named.first: self._running(one, self._loops.get(named.first))
            for named, one in zip(known, controllers, strict=True)
        }
        if known != self._known:
            self._known = known
            self._save(_NAMES, known)

    def review(self) -> None:
        loops, actuators = self._loops, self._actuators
        demands = [demand for loop in loops.values() for demand in self._demands(loop)]
        actuators.want("the controllers", furthest(demands, actuators.in_force))
        verdicts = {one.mark: one.span.verdicts for one in loops.values() if isinstance(one, Follower)}
        if verdicts != self._verdicts:
            self._verdicts = verdicts
            self._save(_SPANS, verdicts)
        self._raise_alerts(loops)

    def _running(self, settings: Controller, earlier: Loop | Follower | None) -> Loop | Follower:
        if not isinstance(settings, Proportional):
            return Loop(settings, earlier if isinstance(earlier, Loop) else None)
        if isinstance(earlier, Follower) and earlier.settings.test == settings.test:
            earlier.settings = settings
            return earlier
        return Follower(settings, self._verdicts.get(fingerprint(settings.test), Verdicts()))

    def _save(self, name: str, note: object) -> None:
        self._store.deferred.write(partial(save_note, self._store.database, name, msgspec.json.encode(note)))

    def _demands(self, loop: Loop | Follower) -> list[Demand]:
        if isinstance(loop, Loop):
            return loop.demands(self._read, self._actuators.statuses)
        [source], reading = loop.settings.sources, None
        if (value := self._read(source, loop.settings.max_age.ns)) is not None:
            id_ = self._id_of(source)
            reading = Reading(self._series[id_], self._runner.pipeline.rules.heard(id_)[0], value)
            if loop.is_new:
                with suppress(VedetteError, OSError):  # Without its history, it learns the noise live.
                    loop.recall(reading.series, self._before(id_, reading.time_ns))
        return loop.demands(reading, self._actuators.now())

    def _before(self, series: int, time_ns: int) -> list[float]:
        """Return enough of the readings before that time to tell their noise, without reading far more."""
        values: list[float] = []
        for span_ns in _LOOK_BACK:
            selection = Selection(np.array([series], np.int32), time_ns - span_ns, time_ns - 1)
            batches = self._store.history.view.read(selection)
            values = [value for batch in batches for value in batch.values[-NOISE_FROM:].tolist()]
            if len(values) >= NOISE_FROM:
                break
        return values

    def _can_wait(self, asked: CanWait) -> bool:
        """What a controller goes by can't wait, nor can a new series, which may turn out to be that."""
        if not self._loops:
            return True
        known, sources = self._ids_among[0], set(self._ids.copy().values())
        return all(id_ < known and id_ not in sources for id_ in asked.readings.batch.series.tolist())

    def _read(self, source: Series, max_age_ns: int) -> float | None:
        id_, responses = self._id_of(source), self._responses
        if id_ < 0 or not responses.is_news(id_) or self._alerts.is_paused(source.device):
            return None
        is_fresh = self._clock() - min(responses.heard(id_)) <= max_age_ns
        return self._runner.pipeline.rules.newest_number(id_) if is_fresh else None

    def _id_of(self, source: Series) -> int:
        if self._ids_among != (among := (len(self._series), self._series.revision)):
            self._ids, self._ids_among = {}, among
        if source not in self._ids:
            self._ids[source] = find_source(self._series, source)
        return self._ids[source]

    def _raise_alerts(self, loops: Mapping[str, Loop | Follower]) -> None:
        """A misspelt probe never falls silent, so nothing else would tell of it."""
        now_ns, troubles = self._clock(), {}
        self._sound_ns = {first: self._sound_ns.get(first, now_ns) for first in loops}
        for first, loop in loops.items():
            name, blind = loop.settings.name, loop.blind
            is_open = (first, _KIND) in self._troubles.open  # A pause brings no readings, so it ends nothing.
            lacking = {
                source.name: None
                for source in loop.settings.sources
                if (source in blind or self._id_of(source) < 0)
                and (is_open or not self._alerts.is_paused(source.device))
            }
            if not lacking:
                self._sound_ns[first] = now_ns
            elif is_open or now_ns - self._sound_ns[first] > loop.settings.max_age.ns:
                troubles[first, _KIND] = (
                    f'The controller "{name}" has no fresh readings of {", ".join(lacking)}. '
                    "What it can't decide without them is in its safe state."
                )
            if isinstance(loop, Follower):
                troubles |= {(first, kind): summary for kind, summary in loop.troubles()}
                if loop.is_new and (first, WRONG_UNIT) in self._troubles.open:  # Only a reading can end it.
                    troubles[first, WRONG_UNIT] = f'The controller "{name}" has its ends in another unit.'
        names = {first: loop.settings.name for first, loop in loops.items()}
        self._troubles.withdraw_all_but(names, "The controller was removed.")
        self._troubles.report(troubles, names)
