"""The small integers that stand for series in batches, and the series to which each name leads."""

import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from typing import Any

from msgspec import structs

from vedette.core.errors import InputError, LimitError
from vedette.core.line_fields import LineFields
from vedette.core.patterns import fits
from vedette.core.series import (
    DESCRIPTIONS,
    MAX_NAME_LENGTH,
    MAX_SERIES,
    MAX_TAGS,
    Alias,
    Fate,
    Series,
    SeriesKey,
)
from vedette.core.unit_names import unit_in, unit_named
from vedette.core.units import SAME, Conversion, conversion

MAX_SERIES_OF_DEVICE_TOKEN = 2000
MAX_WRITTEN_NAMES = 8
CROWDED = 0.9
"""From this share of the limit on, the rest is for devices that have few series."""


class SeriesIndex:
    """Gives each series an id: 0, 1, 2 and so on. Any thread may use it.

    An id is never given twice, and its key never changes. A series that is merged or removed keeps its
    place, with a `fate`. Iterating yields those too, while `find`, `of_device` and `live` pass them over.
    """

    def __init__(
        self, known: Iterable[Series] = (), limit: int = MAX_SERIES, routes: Mapping[str, str] | None = None
    ) -> None:
        self._reported = list(known)
        self._show: Callable[[Series], Series] = lambda series: series
        self._ids: dict[SeriesKey, int] = {}
        self._of_device: dict[str, list[int]] = {}
        self._titled: dict[str, set[str]] = {}
        """The devices that have at some time been shown under each name."""
        self._feeders: dict[int, list[int]] = {}
        self._unsettled: set[int] = set()
        self._set_apart: set[int] = set()
        self._removed = 0
        self._take_routes(routes or {})
        for id_ in range(len(self._reported)):
            self._enlist(id_)
        self._shown = [self._dressed(id_) for id_ in range(len(self._reported))]
        self._unsaved: set[int] = set()
        self.fields = LineFields()
        self.limit = limit
        self.refused: Series | None = None
        """The last series for which there was no room."""
        self.revision = 0
        """Rises whenever a known series may have got another unit, name, class or fate."""
        self._lock = threading.RLock()

    def __len__(self) -> int:
        return len(self._shown)

    def __getitem__(self, id_: int) -> Series:
        return self._shown[id_]

    def __iter__(self) -> Iterator[Series]:
        return iter(self._shown)

    @property
    def count(self) -> int:
        """Return how many series take up room."""
        return len(self._shown) - self._removed

    @property
    def has_detours(self) -> bool:
        """Return whether any reading may belong elsewhere than under the id and device that it comes with."""
        return bool(self._feeders or self._removed or self.routes)

    def live(self) -> Iterator[tuple[int, Series]]:
        return ((id_, series) for id_, series in enumerate(self._shown) if not series.fate)

    def find(self, series: Series) -> int | None:
        """Return the id under which the readings of that name are stored."""
        id_ = self._entry(series)
        return None if id_ is None else self.final(id_)

    def unit_under(self, series: Series) -> str:
        """Return the unit of the series that has this very name, though it may go on in another."""
        id_ = self._entry(series)
        return "" if id_ is None else self._shown[id_].unit

    def final(self, id_: int) -> int:
        """Return the series in which this one goes on, which is itself unless it was merged."""
        while (fate := self._reported[id_].fate) and fate.into is not None:
            id_ = fate.into
        return id_

    def feeders(self, id_: int) -> list[int]:
        """Return all series that go on in this one."""
        return [one for feeder in self._feeders.get(id_, ()) for one in (feeder, *self.feeders(feeder))]

    def set_apart(self) -> list[tuple[int, int]]:
        """Return each series of readings that could not be converted, and the one they were meant for."""
        with self._lock:
            apart = [(id_, self._reported[id_]) for id_ in sorted(self._set_apart)]
            meant = [(id_, self.find(series.in_any_unit)) for id_, series in apart if not series.fate]
            return [(id_, other) for id_, other in meant if other is not None and other != id_]

    def of_device(self, device: str) -> list[int]:
        return list(self._of_device.get(self.routes.get(device, device), ()))

    def devices(self) -> list[str]:
        return list(self._of_device)

    def names(self, device: str) -> list[str]:
        """Return every name by which a device goes: its own, the one that is shown, and earlier ones."""
        own = (device, *self._routed_to.get(device, ()))
        return list(dict.fromkeys(name for one in own for name in (one, *self._first_of(one).device_titles)))

    def title(self, device: str) -> str:
        """Return the name under which a device is shown."""
        return self._first_of(device).device_title or device

    def goes_by(self, device: str, pattern: str) -> bool:
        """Return whether any of a device's names fits the pattern."""
        return fits(device, pattern) or any(fits(name, pattern) for name in self.names(device))

    def device_named(self, name: str) -> str:
        """Return the device that goes by a name. A name that fits none, or several, comes back as it is."""
        if name in self._of_device:
            return name
        owners = {self.routes.get(one, one) for one in (name, *self._titled.get(name, ()))}
        fitting = [one for one in owners if one in self._of_device and name in self.names(one)]
        # One device may now be shown under a name that another once had.
        fitting = [one for one in fitting if self.title(one) == name] or fitting
        return fitting[0] if len(fitting) == 1 else self.routes.get(name, name)

    def add(self, series: Series, by_device_token: bool = False, own: bool = False) -> int:
        """Return what `find` does, for a series that is added if it is new. Raise InputError if it can't be.

        There is always room for Vedette's `own`, or it couldn't say that there is none.
        """
        return self.final(self._entered(series, by_device_token, own))

    def describe(self, series: Series, by_device_token: bool = False) -> int:
        """Add the series as `add` does. A known one takes the descriptions that are given, for its past too.

        This is for series whose unit Vedette itself decides. A device's readings go through `inlet`.
        """
        id_ = self._entered(series, by_device_token)
        self._change(id_, **{field: text for field in DESCRIPTIONS if (text := getattr(series, field))})
        return self.final(id_)

    def inlet(self, series: Series, by_device_token: bool = False, formerly: Series | None = None) -> int:
        """Return the id for a live reading, which tells the intake its sensor and the unit that it is in.

        A series that an earlier version stored as `formerly` goes on in this one.
        """
        if (id_ := self._entry(series)) is None:
            id_ = self._new(_as_sent(series), by_device_token)
        if formerly is not None:
            self._succeed(formerly, id_)
        known = self._reported[id_]
        if series.written_as or known.is_imported:
            names = tuple(dict.fromkeys(known.written_as + series.written_as))[-MAX_WRITTEN_NAMES:]
            known = self._change(id_, written_as=names, is_imported=False)
        if (
            series.unit not in ("", known.sent_unit)
            or series.title
            or series.device_title
            or series.device_class
        ):
            with self._lock:
                titles = {field: text for field in DESCRIPTIONS[1:] if (text := getattr(series, field))}
                known = self._change(id_, **titles, **self._unit_after(id_, series))
        elif series.unit and known.unit_origin != "stated" and series.unit_origin != "guessed":
            known = self._change(id_, unit_origin="stated")
        unit = known.sent_unit or series.unit
        return id_ if unit in ("", known.unit) else self._in_unit(id_, unit, by_device_token)

    def sensor(self, inlet: int) -> tuple[Series, Conversion]:
        """Return whose reading comes under an id, and how it converts to the unit which that one reports in.

        Senders keep ids, so one may come after its series was removed. The series then begins anew.
        """
        series = self._reported[inlet]
        if series.fate and series.fate.into is None:
            again = structs.replace(series.in_any_unit, fate=None)
            self._entered(again, own=True)
            return self.sensor(self.inlet(again))
        if (
            (fate := series.fate)
            and fate.into is not None
            and (series.is_in_other_unit or fate.is_same_sensor)
        ):
            sensor, further = self.sensor(fate.into)
            return sensor, (conversion(series.unit, self._reported[fate.into].unit) or SAME).then(further)
        return self._shown[inlet], SAME

    def destination(self, series: Series, own: bool = False) -> tuple[int, Conversion]:
        """Return where finished values in the series' unit are stored, and how they convert for that."""
        stated = series
        if series.unit:
            origin: dict[str, Any] = {"written_as": series.written_as, "is_imported": series.is_imported}
            stated = structs.replace(series.described, unit_origin="stated", **origin)
        entry = self._entered(stated, own=own)
        id_, unit = self.final(entry), series.unit or self._shown[entry].unit
        if convert := conversion(unit, self._shown[id_].unit):
            return id_, convert
        return self.add(self._reported[id_].sent_in(unit), own=own), SAME

    def merge(self, id_: int, into: int, is_same_sensor: bool = False) -> None:
        """Have one live series go on in another. Its history is still to be moved."""
        with self._lock:
            source, target = self._shown[id_], self._shown[into]
            if id_ == into or source.fate or target.fate:
                raise InputError(f'"{source.name}" and "{target.name}" are not two separate series.')
            if (convert := conversion(source.unit, target.unit)) is None:
                raise InputError(
                    f'"{source.name}" is in {source.unit} and "{target.name}" is in {target.unit}, '
                    "so they don't measure the same thing."
                )
            self._befall(id_, Fate(into, is_same_sensor, *convert))

    def remove(self, id_: int) -> None:
        """Remove a live series with all that went on in it. Its history is still to be deleted."""
        with self._lock:
            for one in (*reversed(self.feeders(id_)), id_):
                self._befall(one, Fate())

    def free(self, device: str, metric: str = "") -> bool:
        """Forget the merged series of that device, or of that metric too. Say whether there were any."""
        with self._lock:
            device = self.routes.get(device, device)
            merged = [id_ for feeders in self._feeders.values() for id_ in feeders]
            named = ((id_, self._reported[id_]) for id_ in merged)
            freed = [
                id_
                for id_, one in named
                if one.device == device and metric in ("", one.metric) and not one.is_in_other_unit
            ]
            for id_ in freed:
                self._feeders[next(into for into, own in self._feeders.items() if id_ in own)].remove(id_)
                heir = self.final(id_)
                for feeder in self._feeders.pop(id_, ()):
                    was = self._reported[feeder]
                    if was.fate and not was.is_in_other_unit:
                        self._befall(feeder, structs.replace(was.fate, into=heir))
                    else:
                        self._befall(feeder, Fate(is_settled=True))
                self._befall(id_, Fate(is_settled=True))
                self._redress(heir)
            return bool(freed)

    def unsettled(self) -> dict[int, Fate]:
        with self._lock:
            return {id_: fate for id_ in sorted(self._unsettled) if (fate := self._reported[id_].fate)}

    def settle(self, fates: Mapping[int, Fate]) -> None:
        """Note that the history has followed these fates."""
        with self._lock:
            for id_, fate in fates.items():
                if self._reported[id_].fate == fate:
                    self._change(id_, fate=structs.replace(fate, is_settled=True))
                    self._unsettled.discard(id_)

    def reroute(self, routes: Mapping[str, str]) -> None:
        """Have the readings that are sent under each of these names go to its device."""
        with self._lock:
            self._take_routes(routes)
            self.show_as(self._show)

    def show_as(self, show: Callable[[Series], Series]) -> None:
        """Lay the user's names and units over those that the devices reported."""
        with self._lock:
            self._show = show
            self._shown = [self._dressed(id_) for id_ in range(len(self._reported))]
            self.revision += 1

    def unchanging(self) -> AbstractContextManager[object]:
        """No other thread changes the index for the length of the block, so several steps count as one."""
        return self._lock

    @property
    def has_unsaved(self) -> bool:
        return bool(self._unsaved) or self.fields.has_unsaved

    @contextmanager
    def saving(self) -> Iterator[dict[int, Series]]:
        """Yield the new or changed series, as reported. They count as saved unless the block raises."""
        with self._lock:
            unsaved, self._unsaved = self._unsaved, set()
        try:
            yield {id_: self._reported[id_] for id_ in sorted(unsaved)}
        except BaseException:
            with self._lock:
                self._unsaved |= unsaved
            raise

    def _first_of(self, device: str) -> Series:
        """Return a series that shows what the device is called, even if it has none."""
        ids = self._of_device.get(device, [])[:1]
        return self._shown[ids[0]] if ids else self._show(Series(device, ""))

    def _entry(self, series: Series) -> int | None:
        id_ = self._ids.get((series.device, series.metric, series.tags))
        if id_ is None and series.device in self.routes:
            return self._ids.get((self.routes[series.device], series.metric, series.tags))
        return id_

    def _entered(self, series: Series, by_device_token: bool = False, own: bool = False) -> int:
        id_ = self._entry(series)
        return self._new(series, by_device_token, own) if id_ is None else id_

    def _new(self, series: Series, by_device_token: bool, own: bool = False) -> int:
        """Add a series, unless another thread has just done so."""
        _check(series)
        with self._lock:
            if (id_ := self._entry(series)) is not None:
                return id_
            if series.aliases or series.former_titles or series.display_unit or series.device in self.routes:
                device = self.routes.get(series.device, series.device)
                series = structs.replace(series, device=device, aliases=(), former_titles=(), display_unit="")
            if not own and (by_device_token or self.count >= CROWDED * self.limit):
                self._check_room(series)
            id_ = len(self._shown)
            self._reported.append(series)
            self._shown.append(self._dressed(id_))
            self._unsaved.add(id_)
            self._enlist(id_)
            return id_

    def _unit_after(self, id_: int, said: Series) -> dict[str, Any]:
        """Return how a series changes when its device names a unit. What is stored keeps its meaning."""
        known = self._reported[id_]
        is_open = not known.unit or known.unit_origin == "guessed"
        if not said.unit:
            return {}
        if said.unit_origin == "guessed":
            return {"unit": said.unit, "unit_origin": "guessed"} if not known.unit else {}
        stated: dict[str, Any] = {"unit_origin": "stated", "sent_unit": said.unit}
        if not is_open or said.unit == known.unit:
            return stated
        told = self._show(self._with_named_unit(structs.replace(known, unit=""))).unit
        then = self._show(structs.replace(known, unit=said.unit, **stated)).unit
        return stated | {"unit": told if told and told != then and conversion(said.unit, told) else said.unit}

    def _in_unit(self, id_: int, unit: str, by_device_token: bool) -> int:
        """Return the inlet for another unit. One that can't be converted is a series of its own."""
        known = self._reported[id_]
        if (convert := conversion(unit, known.unit)) == SAME:
            return id_
        fate = Fate(id_, is_settled=True) if convert else None
        return self._entered(structs.replace(known.sent_in(unit), fate=fate), by_device_token)

    def _succeed(self, formerly: Series, id_: int) -> None:
        with self._lock:
            old, new = self._ids.get(formerly.key), self.final(id_)
            if old is None or old == new or self._shown[old].fate:
                return
            if conversion(self._shown[old].unit, self._shown[new].unit):
                self.merge(old, new, is_same_sensor=True)

    def _change(self, id_: int, **fields: Any) -> Series:
        with self._lock:
            changed = structs.replace(self._reported[id_], **fields)
            if changed != self._reported[id_]:
                _check(changed)
                self._reported[id_] = changed
                self._unsaved.add(id_)
                self._redress(id_)
            return changed

    def _befall(self, id_: int, fate: Fate) -> None:
        series = self._reported[id_]
        if not series.fate:
            self._of_device[series.device].remove(id_)
            if not self._of_device[series.device]:
                del self._of_device[series.device]
        self._change(id_, fate=fate)
        self._enlist(id_)
        if fate.into is None:
            del self._ids[series.key]
            self._feeders.pop(id_, None)
        else:
            self._redress(fate.into)

    def _enlist(self, id_: int) -> None:
        series = self._reported[id_]
        if not series.fate:
            self._of_device.setdefault(series.device, []).append(id_)
            if series.unit and series.is_in_other_unit:
                self._set_apart.add(id_)
        elif series.fate.into is None:
            self._removed += 1
        else:
            self._feeders.setdefault(series.fate.into, []).append(id_)
        if series.fate and not series.fate.is_settled:
            self._unsettled.add(id_)
        if not series.fate or series.fate.into is not None:
            self._ids[series.key] = id_

    def _redress(self, id_: int) -> None:
        if (shown := self._dressed(id_)) != self._shown[id_]:
            self._shown[id_] = shown
            self.revision += 1

    def _dressed(self, id_: int) -> Series:
        """Return the series as everything but the intake sees it."""
        series = self._with_named_unit(self._reported[id_])
        if id_ in self._feeders or series.device in self._routed_to or series.written_as:
            series = structs.replace(series, aliases=tuple(dict.fromkeys(self._aliases(id_))))
        shown = self._show(series)
        for title in shown.device_titles if shown.device_title or shown.former_titles else ():
            self._titled.setdefault(title, set()).add(series.device)
        return (
            structs.replace(shown, unit_origin="", sent_unit="")
            if shown.unit_origin or shown.sent_unit
            else shown
        )

    def _with_named_unit(self, series: Series) -> Series:
        if series.unit or not unit_named(series.metric):
            return series
        unit = unit_in(series.metric, lambda metric: (series.device, metric, series.tags) in self._ids)
        return structs.replace(series, unit=unit, unit_origin="named") if unit else series

    def _aliases(self, id_: int, is_same_sensor: bool = True) -> Iterator[Alias]:
        series = self._reported[id_]
        for key in series.written_as:
            yield Alias(*key, is_same_sensor)
        for name in self._routed_to.get(series.device, ()):
            yield Alias(name, series.metric, series.tags)
        for feeder in self._feeders.get(id_, ()):
            one = self._reported[feeder]
            if one.fate and not one.is_in_other_unit:
                is_same = is_same_sensor and one.fate.is_same_sensor
                yield Alias(*one.key, is_same)
                for title in self._show(one).device_titles:
                    yield Alias(title, one.metric, one.tags, is_same)
                yield from self._aliases(feeder, is_same)

    def _take_routes(self, routes: Mapping[str, str]) -> None:
        routed_to: dict[str, list[str]] = {}
        for name, device in routes.items():
            routed_to.setdefault(device, []).append(name)
        self.routes, self._routed_to = dict(routes), routed_to

    def _check_room(self, series: Series) -> None:
        try:
            check_room(len(self._of_device.get(series.device, ())), MAX_SERIES_OF_DEVICE_TOKEN)
            check_room(self.count, self.limit)
        except LimitError:
            self.refused = series
            raise


def check_room(count: int, limit: int) -> None:
    if count >= limit:
        raise LimitError(
            f"the limit of {limit:,} series is reached; is there a tag or name that differs in every message?"
        )


def _as_sent(series: Series) -> Series:
    if not series.unit or series.unit_origin == "guessed":
        return series
    return structs.replace(series, unit_origin="stated", sent_unit=series.unit)


def _check(series: Series) -> None:
    if not series.metric:
        raise InputError("the metric has no name")
    if len(series.tags) > MAX_TAGS:
        raise LimitError(f"{len(series.tags)} tags are more than the limit of {MAX_TAGS}")
    descriptions = series.unit, series.sent_unit, series.title, series.device_title, series.device_class
    names = sum(series.tags, (series.device, series.metric, *descriptions))
    if len(together := "".join(names)) <= MAX_NAME_LENGTH and together.isascii():
        return
    for name in names:
        if len(name) > MAX_NAME_LENGTH:
            raise LimitError(f'the name "{name[:24]}..." is longer than {MAX_NAME_LENGTH} characters')
        # The catalog can't hold it, and would refuse every commit from then on.
        if not name.isascii() and (storable := name.encode(errors="replace").decode()) != name:
            raise InputError(f'the name "{storable}" is not valid Unicode')
