"""Merges and removes series and devices, so that history, learning and protection follow, or go quietly."""

import threading
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress

from msgspec import structs

from vedette.alerts.service import OWN_DEVICE, Alerts
from vedette.core.errors import InputError, NotFoundError
from vedette.core.records import Marked, Record, Relearn, Retired, Verdict
from vedette.core.series import Fate
from vedette.core.units import SAME, Conversion, conversion
from vedette.detect.rules.matching import Matcher
from vedette.engine.events import DeviceMerged, DeviceRemoved
from vedette.engine.feedback import Feedback
from vedette.engine.intake import Intake
from vedette.settings.site import SiteSettings
from vedette.store import catalog
from vedette.store.inbox import Merge
from vedette.store.moving import Move
from vedette.store.namesakes import Namesakes
from vedette.store.store import Store
from vedette.store.switches import Switches


class Identity:
    """Usable from any thread. A call returns once all is done, and what a kill cuts short is done at start.

    A change is first made in the index of series, which stores it as a `Fate`. `settle` then has the
    watchers, the alerts and the history follow.
    """

    def __init__(
        self,
        store: Store,
        intake: Intake,
        alerts: Alerts,
        feedback: Feedback,
        settings: Callable[[], SiteSettings],
        clock: Callable[[], int],
    ) -> None:
        self._store, self._index = store, store.series
        self._intake, self._alerts, self._feedback = intake, alerts, feedback
        self._settings, self._clock = settings, clock
        self._namesakes, self._switches = Namesakes(store), Switches(store)
        self._routing = threading.Lock()  # Apart from `lock`, which a long import holds.
        self.lock = threading.RLock()
        """Whoever stores readings past the intake holds this, so that their series stay as they are."""

    def merge(self, series: int, into: int, is_same_sensor: bool = False) -> None:
        """Make two series one, under either name. `into` keeps its name, its unit and its own readings."""
        with self.lock:
            self._check_merge(series, into)
            self._index.merge(series, into, is_same_sensor)
            self.settle()

    def merge_either(self, pair: Merge) -> None:
        match pair:
            case int(series), int(into):
                self.merge(series, into)
            case str(old), str(device):
                self.merge_device(old, device)

    def join_namesakes(self) -> None:
        """Merge what is beyond doubt one sensor: imported history, and a key that names another unit."""
        with self.lock:
            for pair in (*self._namesakes.certain(), *self._switches.certain()):
                with suppress(InputError, NotFoundError):  # It is then left to a person.
                    self.merge(*pair)

    def remove(self, series: Iterable[int]) -> None:
        """Delete series with their history. One that reports again begins anew."""
        with self.lock:
            with self._index.unchanging():
                for id_ in self._checked(series):
                    self._index.remove(id_)
            self.settle()

    def merge_device(self, old: str, into: str, is_same_sensor: bool = False) -> None:
        """Have each series of a device go on in its namesake at another, and all that it sends from now on.

        With `is_same_sensor`, only the name is new, so the calibration follows too.
        """
        with self.lock:
            index, into = self._index, self._index.routes.get(into, into)
            if old == into or old in index.routes:
                raise InputError(f'"{old}" and "{into}" are not two separate devices.')
            if into == OWN_DEVICE:
                raise InputError(f'The name "{into}" stands for Vedette itself.')
            own = self._checked(self._of(old))
            namesakes = {
                id_: structs.replace(index[id_].described, device=into, device_title="") for id_ in own
            }
            for id_, namesake in namesakes.items():
                if (known := index.find(namesake)) is not None:
                    self._check_merge(id_, known)
            for id_, namesake in namesakes.items():
                index.merge(id_, index.destination(namesake, own=True)[0], is_same_sensor)
            # Stored before the route is, which would hide any series that a kill left under the old name.
            self._store.journal.append().result()
            with self._routing:
                self._reroute(
                    {name: into if to == old else to for name, to in index.routes.items()} | {old: into}
                )
            catalog.move_states(self._store.database, old, into)
            self.settle()
        self._store.events.publish(DeviceMerged(old, into))

    def remove_device(self, device: str) -> None:
        with self.lock:
            self.remove(self._of(device))
            self.unroute([name for name, to in self._index.routes.items() if to == device])
            catalog.move_states(self._store.database, device, None)
        self._store.events.publish(DeviceRemoved(device))

    def route(self, name: str, device: str) -> None:
        """Give a device a further name, under which it may report and by which settings may know it."""
        with self._routing:
            device = self._index.routes.get(device, device)
            if name != device and self._index.routes.get(name) != device:
                if self._index.of_device(name):
                    raise InputError(f'There is a device "{name}" already. To make the two one, merge them.')
                self._reroute(self._index.routes | {name: device})

    def unroute(self, names: Collection[str]) -> None:
        with self._routing:
            self._reroute({name: to for name, to in self._index.routes.items() if name not in names})

    def free(self, device: str, metric: str = "") -> None:
        """Have an earlier name of a device, or of one series, lead nowhere, so that another can take it."""
        with self.lock:
            if not metric and device in self._index.routes:
                self.unroute([device])
            if self._index.free(device, metric):
                self._store.journal.append().result()

    def retire(self, series: Iterable[int], why: str) -> None:
        """Stop expecting readings, and withdraw the open alerts. A new reading brings a series back."""
        if ids := tuple(series):
            self._store.journal.append(Retired(ids, why, at_ns=self._clock())).result()
            self._alerts.withdraw_series(dict.fromkeys(ids, why))

    def settle(self) -> bool:
        """Have everything follow the fates that are new in the index, and say whether there were any."""
        with self.lock:
            if not (fates := self._index.unsettled()):
                return False
            moves = {id_: self._move(fate) for id_, fate in fates.items()}
            events = [self._retired(id_, one.into) for id_, one in moves.items()]
            # What has passed the intake under the old ids is then ahead of these in the journal.
            with self._intake.holding_clocks():
                self._intake.configure(self._settings())
                forget = Relearn(tuple(moves), (0,) * len(moves), at_ns=self._clock())
                stored = self._store.journal.append(*events, forget)
            stored.result()
            self._alerts.withdraw_series({event.series[0]: event.why for event in events})
            self._store.calibrations.follow_merges(self._index, fates)
            self._store.archiver.move(moves, self._clock())
            heirs = {id_: one.into for id_, one in moves.items() if one.into is not None}
            self._feedback.relearn(heirs.values(), *self._lessons(heirs))
            self._index.settle(fates)
            self._store.journal.append().result()
            return True

    def _move(self, fate: Fate) -> Move:
        """The series that it was merged into may have been merged in turn."""
        convert = Conversion(fate.scale, fate.offset)
        while fate.into is not None and (further := self._index[fate.into].fate):
            fate, convert = further, convert.then(Conversion(further.scale, further.offset))
        return Move(fate.into, *convert)

    def _retired(self, id_: int, into: int | None) -> Retired:
        why = "was deleted" if into is None else f'now goes on as "{self._index[into].name}"'
        return Retired((id_,), f"{self._index[id_].label} {why}.", into, at_ns=self._clock())

    def _lessons(self, heirs: Mapping[int, int]) -> Iterator[Record]:
        """Yield what people have said of merged series, as said of the series that they go on in."""
        for _, record in self._store.journal.lasting():
            if isinstance(record, Marked) and (own := {heirs[id_] for id_ in record.series if id_ in heirs}):
                yield structs.replace(record, series=tuple(sorted(own)))
            elif isinstance(record, Verdict) and record.finding.series in heirs:
                finding = structs.replace(record.finding, series=heirs[record.finding.series])
                yield from (structs.replace(record, real=None), structs.replace(record, finding=finding))

    def _reroute(self, routes: Mapping[str, str]) -> None:
        catalog.save_routes(self._store.database, routes)
        self._index.reroute(routes)

    def _of(self, device: str) -> list[int]:
        ids = self._index.of_device(device)
        if not ids and not catalog.latest_states(self._store.database, device):
            raise NotFoundError(f'There is no device "{device}".')
        return ids

    def _checked(self, series: Iterable[int]) -> Sequence[int]:
        """Return the ids, or raise InputError if one of them is not this site's to give up."""
        ids, index = list(dict.fromkeys(series)), self._index
        made = {index.find(one) for entry in self._settings().virtual for one in entry.outputs}
        for id_ in ids:
            if not 0 <= id_ < len(index) or index[id_].fate:
                raise NotFoundError(f"There is no series {id_}. GET /api/series lists them.")
            if index[id_].device == OWN_DEVICE:
                raise InputError(f'"{index[id_].name}" stands for a part of Vedette itself, and has to stay.')
            if id_ in made:
                raise InputError(
                    f'"{index[id_].name}" is a virtual sensor. Take it out of the settings first.'
                )
        return ids

    def _check_merge(self, series: int, into: int) -> None:
        source, target = (self._index[id_] for id_ in (*self._checked([series]), *self._checked([into])))
        if site := self._store.sites.of(source.device) or self._store.sites.of(target.device):
            raise InputError(f"The site {site} watches that series, so it has to be merged there.")
        convert, matcher = conversion(source.unit, target.unit), Matcher(self._settings().detect)
        if convert is None:
            raise InputError(
                f'"{source.name}" is in {source.unit} and "{target.name}" is in {target.unit}, '
                "so they don't measure the same thing."
            )
        for rule in matcher.of(source) if convert != SAME else ():
            if not rule.unit and rule.state is None and rule not in matcher.of(target):
                raise InputError(
                    f'The rule "{rule.name}" names no unit, so its limit would change from {source.unit} to '
                    f"{target.unit}. Give it one first."
                )
