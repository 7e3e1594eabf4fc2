"""Gives live readings a time where theirs is missing or can't be right, and finds the clocks that are off.

A time in the past is believed. If a series is always as far behind, it has a lag, which is allowed for
wherever freshness counts. Times that can't be kept go to `corrections`.
"""

from collections import defaultdict

import msgspec
import numpy as np
from msgspec import Struct, structs

from vedette.core import words
from vedette.core.arrays import Floats, Ids, Ints
from vedette.core.batch import NO_TIME, Batch, Parsed, Reject, State
from vedette.core.errors import InputError
from vedette.core.series import Series
from vedette.core.series_index import SeriesIndex
from vedette.core.times import SECOND, to_datetime
from vedette.formats.clocks.corrections import JITTER, REFUSED, DeviceClock, is_date
from vedette.formats.clocks.past import Past
from vedette.formats.clocks.stamping import PACE, SOME_COUNT, sift, stamp

LEAP = 30 * SECOND
"""A clock that is off by more from one moment to the next has been set."""
_MENDED = "its device's clock is wrong, so it is stored with an estimated time"
_REFUSED = (
    "its time can't be right, and can't be worked out. Set the device's clock, and check the unit of its "
    "times (`precision`)"
)


class _Saved(Struct):
    corrected: list[int]
    counting: list[int]
    lags_ns: dict[int, int]
    devices: dict[str, DeviceClock] = {}


class Clocks:
    """Dates what devices send. One thread at a time may change it, and any may ask for a lag."""

    def __init__(self, series: SeriesIndex, past: Past) -> None:
        self._series, self._past = series, past
        self._devices: dict[str, DeviceClock] = defaultdict(DeviceClock)
        self._now_ns = 0
        self._stamps_ns = np.zeros(0, np.int64)
        self._counts = np.zeros(0, np.int64)
        self._corrected = np.zeros(0, np.bool_)
        self._behind = np.zeros(0, np.bool_)
        self._paces = np.zeros(0, PACE)
        self.revision = 0
        """Goes up when a clock is found to be off, or right again."""

    def date(self, parsed: Parsed, now_ns: int) -> tuple[Parsed, list[tuple[Reject, int]]]:
        """Put a time on everything, and move what can't have one to the rejects.

        Also gives a note for each device whose times are estimates, and how many are.
        """
        self._grow()
        if now_ns < self._now_ns - LEAP:
            self._stamps_ns[:] = 0
        self._now_ns = now_ns
        batch, states, count = parsed.batch, parsed.states, len(parsed.batch)
        series, times_ns = batch.series, batch.times_ns.copy()
        if states:
            series = np.append(series, np.array([self._series_of(state) for state in states], np.int32))
            times_ns = np.append(times_ns, [state.time_ns for state in states])
        rows = np.empty(len(series), np.int64)
        rows = rows[: sift(series, times_ns, self._counts, self._corrected, now_ns, rows)]
        notes: list[tuple[Reject, int]] = []
        refusals: list[Reject] = []
        for device, own in self._by_device(rows, series, parsed).items():
            given_ns = times_ns[own]
            times_ns[own] = self._correct(device, series[own], given_ns, batch.values[own[own < count]])
            is_refused = times_ns[own] == REFUSED
            if is_refused.any():
                refusals.append(Reject(device, _REFUSED, _said(given_ns[is_refused][0]), device))
            if (is_mended := (times_ns[own] != given_ns) & ~is_refused).any():
                note = Reject("time", _MENDED, _said(given_ns[is_mended][-1]), device)
                notes.append((note, int(is_mended.sum())))
        if notes:  # One that is corrected to now would collide with one that has no time, so it joins those.
            is_timeless = np.isin(series, series[times_ns == NO_TIME])
            times_ns[rows[is_timeless[rows] & (times_ns[rows] == now_ns)]] = NO_TIME
        kept = times_ns != REFUSED if refusals else None
        changed = np.empty(len(series), np.int32)
        found = stamp(series, times_ns, count, self._stamps_ns, self._behind, self._paces, now_ns, changed)
        if found:
            self._review_lags(changed[:found])
        batch = Batch(batch.series, times_ns[:count], batch.values)
        states = [
            structs.replace(state, time_ns=time_ns)
            for state, time_ns in zip(states, times_ns[count:].tolist(), strict=True)
            if time_ns != REFUSED
        ]
        if kept is None:
            return Parsed(batch, states, parsed.rejects, parsed.rejected, parsed.availability), notes
        rejects, rejected = [*parsed.rejects, *refusals], parsed.rejected + int((~kept).sum())
        return Parsed(batch[kept[:count]], states, rejects, rejected, parsed.availability), notes

    def date_block(self, device: str, given_ns: int, now_ns: int) -> tuple[int, list[Reject]]:
        """Return the time of a photo or recording, or NO_TIME if only its arrival can date it, and any note.

        Raises InputError if it can't be worked out.
        """
        self._grow()
        self._now_ns = now_ns
        series, times_ns, rows = np.full(1, -1, np.int32), np.full(1, given_ns), np.empty(1, np.int64)
        is_in_doubt = sift(series, times_ns, self._counts, self._corrected, now_ns, rows)
        is_corrected = given_ns != NO_TIME and device in self._devices and self._devices[device].holds
        if not is_in_doubt and not is_corrected:
            return int(times_ns[0]), []
        if (time_ns := int(self._correct(device, series, times_ns, np.zeros(0))[0])) == REFUSED:
            raise InputError(f"{_said(given_ns)}: {_REFUSED}.")
        return time_ns, [Reject("time", _MENDED, _said(given_ns), device)] if time_ns != times_ns[0] else []

    def lag_ns(self, series: int) -> int:
        """Return how old the series' readings seem when they are new."""
        paces = self._paces
        return int(paces["lag_ns"][series]) if 0 <= series < len(paces) else 0

    def faults(self) -> dict[str, str]:
        """Return what is wrong, for each device whose clock is off."""
        faults = {}
        for series in np.flatnonzero(self._paces["lag_ns"]).tolist():
            device, lag = self._series[series].device, words.duration(self.lag_ns(series))
            faults[device] = (
                f"The clock of {device} is {lag} slow, or its readings always take that long to come. "
                "They keep their times, and count as fresh. Check its clock and its time zone."
            )
        for device, clock in self._devices.items():
            if clock.holds:
                off = words.duration(abs(clock.setting))
                faults[device] = (
                    f"The clock of {device} is {off} {'slow' if clock.setting > 0 else 'fast'}, "
                    "so its times are corrected by that estimate. Check its clock and its time zone."
                )
        return faults

    def save(self) -> bytes:
        """Return the clocks' state as bytes, which are empty if every clock is right."""
        lags_ns = {series: self.lag_ns(series) for series in np.flatnonzero(self._paces["lag_ns"]).tolist()}
        corrected = np.flatnonzero(self._corrected).tolist()
        counting = np.flatnonzero(self._counts > 0).tolist()
        devices = {name: clock for name, clock in self._devices.items() if clock.stretches or clock.counted}
        saved = _Saved(corrected, counting, lags_ns, devices)
        return msgspec.json.encode(saved) if devices or counting or lags_ns else b""

    def load(self, content: bytes) -> None:
        saved = msgspec.json.decode(content, type=_Saved)
        self._grow()
        self._devices.update(saved.devices)
        known = len(self._series)
        self._corrected[[series for series in saved.corrected if series < known]] = True
        self._counts[[series for series in saved.counting if series < known]] = SOME_COUNT
        for series, lag_ns in saved.lags_ns.items():
            if series < known:
                self._paces["lag_ns"][series], self._behind[series] = lag_ns, True

    def forget(self) -> None:
        """This computer's clock has been set, and the others were measured by it."""
        self._devices.clear()
        self._corrected[:], self._behind[:], self._paces[:] = False, False, 0
        self.revision += 1

    def _grow(self) -> None:
        if len(self._paces) < (count := len(self._series)):
            self._stamps_ns = np.pad(self._stamps_ns, (0, count))
            self._counts = np.pad(self._counts, (0, count))
            self._corrected = np.pad(self._corrected, (0, count))
            self._behind = np.pad(self._behind, (0, count))
            self._paces = np.concatenate([self._paces, np.zeros(count, PACE)])

    def _series_of(self, state: State) -> int:
        found = self._series.find(Series(state.device, state.name))
        return found if found is not None and found < len(self._paces) else -1

    def _by_device(self, rows: Ints, series: Ids, parsed: Parsed) -> dict[str, Ints]:
        """Group by device the rows in doubt, the rest of their series, and their devices' states."""
        if not len(rows):
            return {}
        count, parts = len(parsed.batch), defaultdict[str, list[Ints]](list)
        has_time = parsed.batch.times_ns != NO_TIME
        if len(readings := np.flatnonzero(np.isin(series[:count], series[rows]) & has_time)):
            readings = readings[np.argsort(series[readings], kind="stable")]
            for part in np.split(readings, np.flatnonzero(np.diff(series[readings])) + 1):
                parts[self._series[series[part[0]]].device].append(part)
        in_doubt = set(rows[rows >= count].tolist())
        for row, state in enumerate(parsed.states, count):
            # One that bears the time of its arrival has not seen the device's clock.
            is_dated = state.time_ns != NO_TIME and abs(state.time_ns - self._now_ns) > SECOND
            if row in in_doubt or (is_dated and state.device in parts):
                parts[state.device].append(np.array([row]))
        return {device: np.concatenate(own) for device, own in parts.items()}

    def _correct(self, device: str, series: Ids, given_ns: Ints, values: Floats) -> Ints:
        clock = self._devices[device]
        before, is_dated, has_series = clock.outline, is_date(given_ns, self._now_ns), series >= 0
        stored_ns = max(map(self._past.newest_ns, np.unique(series[has_series]).tolist()), default=0)
        was_in_doubt = self._corrected[series[has_series]].all()
        times_ns = clock.correct(series, given_ns, values, max(stored_ns, 0), self._now_ns)
        # Such a time is a resend only if it has the value that is stored. Readings come before states.
        moved = np.flatnonzero(((times_ns != given_ns) & (times_ns > REFUSED))[: len(values)])
        if len(late := moved[times_ns[moved] <= stored_ns]):
            apart_ns = self._past.set_apart(Batch(series[late], times_ns[late], values[late]))
            could_be_right = stored_ns < given_ns.min() and given_ns.max() <= self._now_ns + JITTER
            if could_be_right and is_dated.all() and (apart_ns != times_ns[late]).any():
                clock.believe()
                times_ns, moved = given_ns, moved[:0]
            else:
                times_ns[late] = apart_ns
        self._past.note(Batch(series[moved], times_ns[moved], values[moved]))
        own, counts = series[has_series], np.where(is_dated, 0, np.maximum(given_ns, 0))[has_series]
        were_counting = self._counts[own] > 0
        self._counts[own] = counts
        if (were_counting != (self._counts[own] > 0)).any():
            self.revision += 1
        if is_in_doubt := clock.is_in_doubt(self._now_ns):
            self._corrected[series[is_dated & has_series]] = True
        elif clock.stretches:
            self._corrected[self._own(device)] = False
        if clock.outline != before or (is_in_doubt != was_in_doubt and (is_dated & has_series).any()):
            self.revision += 1
        return times_ns

    def _own(self, device: str) -> list[int]:
        return [series for series in self._series.of_device(device) if series < len(self._paces)]

    def _review_lags(self, changed: Ids) -> None:
        """A clock that has gone back is corrected: behind what is stored, no reading would be scored."""
        self.revision += 1
        moved = set()
        for series in changed.tolist():
            pace, device = self._paces[series], self._series[series].device
            if pace["lag_ns"] and self._past.newest_ns(series) > pace["last_ns"] + JITTER:
                if device not in moved:
                    self._devices[device].move(int(pace["lag_ns"]), self._now_ns)
                    moved.add(device)
                self._corrected[series], self._paces[series] = True, 0


def _said(time_ns: int) -> str:
    return f"{to_datetime(int(time_ns)):%Y-%m-%d %H:%M:%S} UTC"
