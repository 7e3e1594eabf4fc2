"""Runs the controllers on the readings that the engine has just scored."""

from collections.abc import Mapping, Sequence
from functools import partial

import msgspec

from vedette.alerts.troubles import Troubles
from vedette.core.series import Series
from vedette.engine.events import CanWait
from vedette.engine.services import Services
from vedette.features.actuators.config import CONTROLLER
from vedette.features.actuators.control.loop import Loop
from vedette.features.actuators.control.settings import Controller
from vedette.features.actuators.responses import Responses, Reviewing
from vedette.features.actuators.service import Actuators
from vedette.features.renames import Named, followed
from vedette.learn.virtual.sensors import find_source
from vedette.settings.feeds import fingerprint
from vedette.store.notes import load_json_note, save_note

_KIND = "no readings"
_NOTE = "names of controllers"


class Controllers:
    """Runs the controllers. The engine's thread calls `review`."""

    def __init__(self, services: Services, responses: Responses, actuators: Actuators) -> None:
        self._series, self._alerts, self._runner = services.store.series, services.alerts, services.runner
        self._responses, self._actuators, self._clock = responses, actuators, services.clock
        self._store = services.store
        self._known = load_json_note(self._store.database, _NOTE, list[Named])
        self._loops: dict[str, Loop] = {}
        """Each is under its controller's first name."""
        self._ids: dict[Series, int] = {}
        self._ids_among = 0, 0
        self._sound_ns: dict[str, int] = {}
        self._troubles = Troubles(services.store, services.alerts, CONTROLLER, "alarm")
        services.events.on(Reviewing, lambda _: self.review())
        services.events.on(CanWait, self._can_wait)

    def configure(self, controllers: Sequence[Controller]) -> None:
        marks = {one.name: fingerprint([level.test for level in one.levels]) for one in controllers}
        known = [one for one in followed(self._known, marks) if not one.is_gone]
        self._loops = {
            named.first: Loop(one, self._loops.get(named.first))
            for named, one in zip(known, controllers, strict=True)
        }
        if known != self._known:
            self._known, note = known, msgspec.json.encode(known)
            self._store.deferred.write(partial(save_note, self._store.database, _NOTE, note))

    def review(self) -> None:
        loops, statuses = self._loops, self._actuators.statuses
        demands = [demand for loop in loops.values() for demand in loop.demands(self._read, statuses)]
        self._actuators.want("the controllers", demands)
        self._raise_alerts(loops)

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

    def _raise_alerts(self, loops: Mapping[str, Loop]) -> None:
        """A misspelt probe never falls silent, so nothing else would tell of it."""
        now_ns, troubles = self._clock(), {}
        self._sound_ns = {first: self._sound_ns.get(first, now_ns) for first in loops}
        for first, loop in loops.items():
            name, levels = loop.settings.name, loop.settings.levels
            is_open = (first, _KIND) in self._troubles.open  # A pause brings no readings, so it ends nothing.
            lacking = {
                source.name: None
                for level in levels
                for source in level.sources
                if (level in loop.blind or self._id_of(source) < 0)
                and (is_open or not self._alerts.is_paused(source.device))
            }
            if not lacking:
                self._sound_ns[first] = now_ns
            elif is_open or now_ns - self._sound_ns[first] > loop.settings.max_age.ns:
                troubles[first, _KIND] = (
                    f'The controller "{name}" has no fresh readings of {", ".join(lacking)}. '
                    "What it can't decide without them is in its safe state."
                )
        names = {first: loop.settings.name for first, loop in loops.items()}
        self._troubles.withdraw_all_but(names, "The controller was removed.")
        self._troubles.report(troubles, names)
