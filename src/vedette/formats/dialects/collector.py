"""Sorts the values of many messages into readings, states and rejects, and gathers them into one batch."""

from collections import deque
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from datetime import tzinfo
from math import inf
from typing import Any, NamedTuple, Protocol

from vedette.core.access import only_as
from vedette.core.batch import NO_TIME, Batch, Parsed, Reject, State
from vedette.core.errors import InputError, LimitError
from vedette.core.series import Series
from vedette.core.series_index import SeriesIndex
from vedette.core.times import FIRST_BELIEVED, MICROSECOND, MINUTE, SECOND
from vedette.formats.dialects import texts, times
from vedette.formats.dialects.faults import CODES, LARGEST, is_code, quantity_of
from vedette.formats.dialects.fields import DeviceFields, Field
from vedette.formats.dialects.keys import Kind, kind_of
from vedette.formats.dialects.lessons import Description, Lesson, Sensor
from vedette.formats.dialects.naming import Naming, check_length
from vedette.formats.dialects.payloads import MAX_DEPTH

MAX_LIST = 256
MAX_TEXT = 1024
MAX_TEXTS_OF_DEVICE = 500
MAX_REMEMBERED = 300_000
MAX_REJECTS = 1000
ESTIMATED = "estimated_times"
"""The state that says in which period the times of a device's readings are estimates."""
TRIAL = "vedette_trial"
"""A text under this name tries the way in, and is not stored."""
# A day, in milliseconds since boot.
LONGEST_UPTIME_STEP = 86_400_000

Units = Callable[[str], str]
"""Gives the unit that a dialect usually has for a metric, or ""."""


class Announcement(NamedTuple):
    """What a hub says of its sensors' names."""

    names: dict[str, str]
    """By the address of each sensor, which never changes."""
    renames: tuple[tuple[str, str], ...] = ()


class Context(Protocol):
    """What the server knows, and a message does not say."""

    @property
    def clock(self) -> Callable[[], int]: ...

    @property
    def zone(self) -> tzinfo: ...

    def last_value(self, series: int) -> float | None: ...

    def is_calibrated(self, series: Series) -> bool:
        """Return whether the user gave the series a scale or range, so that its name is no guide."""


def _no_unit(metric: str) -> str:
    return ""


class Collector:
    """Gathers messages' readings, in one thread. A bad value becomes a reject, and never costs the others."""

    def __init__(self, index: SeriesIndex, context: Context, is_alone: bool = True) -> None:
        """Unless it `is_alone`, a device's next message may go to another collector."""
        self.context, self._is_alone = context, is_alone
        self.lessons: list[Lesson] = []
        """What the other collectors are still to be told."""
        self.sensors: set[Sensor] = set()
        """Those that the other collectors know."""
        self.own_device: str | None = None
        self.sender = ""
        """The sender of the message in hand."""
        self.senders: dict[str, str] = {}
        """The last sender that spoke of each device."""
        self.tried: deque[str] = deque(maxlen=100)
        """The devices that last sent a trial."""
        self.rejects: list[Reject] = []
        self.rejected = 0
        self.announcements: list[Announcement] = []
        self._naming = Naming(index)
        self._devices: dict[str, DeviceFields] = {}
        self._remembered = 0
        self._stamp_ns = 0
        self._first_ns = self._next_ns = self._first_row = 0
        self._repeats_ns: int | None = None
        self._series: list[int] = []
        self._times_ns: list[int] = []
        self._values: list[float] = []
        self._states: list[State] = []
        self._availability: dict[str, bool] = {}

    def __len__(self) -> int:
        return len(self._values) + len(self._states)

    def drain(self) -> Parsed:
        batch = Batch.of(self._series, self._times_ns, self._values)
        parsed = Parsed(batch, self._states, self.rejects, self.rejected, list(self._availability.items()))
        self._series, self._times_ns, self._values, self._states = [], [], [], []
        self.rejects, self.rejected, self._availability = [], 0, {}
        return parsed

    def device(self, name: str) -> DeviceFields:
        """Return the named device, or the token's if unnamed. Raise InputError if it is not the sender's."""
        if self.own_device and name != self.own_device:
            if name:
                raise InputError(only_as(self.own_device))
            name = self.own_device
        if (device := self._devices.get(name)) is None:
            if not name:
                raise InputError("it names no device, so it needs a token with the role device")
            check_length(name)
            self._remember()
            device = self._devices[name] = DeviceFields(name)
        self.senders[name] = self.sender
        return device

    def add(
        self,
        name: str,
        values: Mapping[str, Any],
        time_ns: int | None = None,
        prefix: str = "",
        units: Units = _no_unit,
    ) -> None:
        """Add a device's nested values. Without `time_ns`, a key like `ts` dates them, or their arrival."""
        device = self.device(name)
        if time_ns is None:
            time_ns = self.time_of(device, values) or self.arrival_ns()
        if self._availability and self._availability.get(device.name) is False:
            del self._availability[device.name]  # It has spoken since.
        parent = (
            (device.root.inner.get(prefix) or self._field(device, device.root, prefix)) if prefix else None
        )
        self._walk(device, parent or device.root, texts.with_unit(values).items(), time_ns, units, 1)

    def add_text(self, name: str, metric: str, text: str, time_ns: int) -> None:
        device = self.device(name)
        field = device.root.inner.get(metric) or self._field(device, device.root, metric)
        if field.kind is not Kind.SECRET:
            self._state(device, field, text, time_ns)

    def set_online(self, name: str, online: bool) -> None:
        self._availability[self.device(name).name] = online

    def describe(
        self,
        name: str,
        metric: str,
        unit: str,
        title: str = "",
        device_title: str = "",
        device_class: str = "",
    ) -> None:
        device = self.device(name)
        said = Description(device.name, metric, unit, title, device_title, device_class)
        if self._describe(said) and not self._is_alone:
            self.lessons.append(said)

    def admit(self, device: str, prefix: str = "") -> None:
        """Note that a sensor has proved to deserve series of its own."""
        if not self._is_alone and (sensor := Sensor(device, prefix)) not in self.sensors:
            self.sensors.add(sensor)
            self.lessons.append(sensor)

    def learn(self, lesson: Lesson) -> None:
        """Take over what another collector has learned."""
        if isinstance(lesson, Sensor):
            self.sensors.add(lesson)
        else:
            with suppress(InputError):  # There is no room for it here, and its readings will say so.
                self._describe(lesson)

    def reject(self, device: str, where: str, reason: object, sample: object) -> None:
        self.rejected += 1
        if len(self.rejects) < MAX_REJECTS:
            text = sample[:120].decode(errors="replace") if isinstance(sample, bytes) else str(sample)[:120]
            owner = self.own_device or device or self.sender
            self.rejects.append(Reject(where[:120], str(reason), text, owner[:120]))

    def last_reading(self, device: DeviceFields, metric: str) -> float | None:
        if (field := device.fields.get(metric)) and field.last is not None:
            return field.last
        series = self._naming.index.find(Series(device.name, metric))
        return None if series is None else self.context.last_value(series)

    def has_series(self, device: str, prefix: str = "") -> bool:
        """Return whether the device has a series, or with a prefix, one under that prefix."""
        index, start = self._naming.index, f"{prefix}." if prefix else ""
        is_here = any(index[id_].metric.startswith(start) for id_ in index.of_device(device))
        return is_here or Sensor(device, prefix) in self.sensors

    def series_in_hand(self) -> list[Series]:
        """Return the series of this message's readings."""
        return [self._naming.index[id_] for id_ in self._series[self._first_row :]]

    def succeed(self, formerly: Series, series: Series) -> None:
        """Have a series that an earlier version stored, if there is one, go on in this one."""
        if self._naming.index.find(formerly) is not None:
            self._naming.index.inlet(Series(*series.in_any_unit.key), formerly=formerly)

    def stand_in(self, time_ns: int, may_repeat: bool = False) -> None:
        """Have this time, or with 0 the present, stand for the arrival of the message in hand."""
        self._first_ns = self._next_ns = time_ns
        self._first_row, self._repeats_ns = len(self._values), time_ns if may_repeat else None

    def mark_estimates(self, period: str) -> None:
        """Mark times as estimated for each device of this message with a reading at the stand-in's time."""
        rows = zip(self._series[self._first_row :], self._times_ns[self._first_row :], strict=True)
        index = self._naming.index
        for name in {index[id_].device for id_, time_ns in rows if self._first_ns <= time_ns < self._next_ns}:
            self.add_text(name, ESTIMATED, period, self._first_ns)

    def arrival_ns(self) -> int:
        """Return an arrival time, never the same twice: two readings of a series with one time are one."""
        if time_ns := self._next_ns:
            self._next_ns += MICROSECOND
            return time_ns
        now_ns = self.context.clock()
        if now_ns < FIRST_BELIEVED:
            return NO_TIME
        now_ns -= now_ns % MICROSECOND
        self._stamp_ns = self._stamp_ns + MICROSECOND if 0 <= self._stamp_ns - now_ns < SECOND else now_ns
        return self._stamp_ns

    def time_of(
        self, device: DeviceFields, values: Mapping[str, Any], zone: tzinfo | None = None
    ) -> int | None:
        """Return the time that one of the keys gives, if the device's clock is set."""
        if times.KEYS.keys().isdisjoint(values):
            return None
        for key in sorted(times.KEYS.keys() & values.keys(), key=times.KEYS.__getitem__):
            if (time_ns := times.time_in(values[key], zone)) is None:
                continue
            # After 11 days, milliseconds since boot look like seconds since 1970.
            count, earlier = time_ns / SECOND, device.unset_clock
            if time_ns >= FIRST_BELIEVED and not (earlier and 0 <= count - earlier < LONGEST_UPTIME_STEP):
                device.unset_clock = None
                return time_ns
            if earlier is None:
                reason = "its clock is not set, so the times of its readings are estimated from their arrival"
                self.reject(device.name, key, reason, values[key])
            device.unset_clock = count
        return None

    def _describe(self, said: Description) -> bool:
        """Return whether it is news."""
        words = said.unit, said.title, said.device_title, said.device_class
        news = self._naming.describe(Series(said.device, said.metric, (), *words))
        if news and (device := self._devices.get(said.device)) and (field := device.fields.get(said.metric)):
            field.low, field.high = inf, -inf
        return news

    def _walk(
        self,
        device: DeviceFields,
        parent: Field,
        items: Iterable[tuple[Any, Any]],
        time_ns: int,
        units: Units,
        depth: int,
    ) -> None:
        inner = parent.inner
        for key, value in items:
            try:
                field = inner.get(key) or self._field(device, parent, key)
                kind = type(value)
                if kind is dict or kind is list:
                    self._walk(device, field, _items(value, depth), time_ns, units, depth + 1)
                    continue
                plain = (kind is float or kind is int or kind is bool) and field.low <= value <= field.high
                if not plain or value in CODES:
                    value = self._examine(device, field, value, time_ns, units)
                    if value is None:
                        continue
            except InputError as error:
                where = f"{parent.metric}.{key}" if parent.metric else str(key)
                self.reject(device.name, where, error, "..." if isinstance(value, dict | list) else value)
                continue
            if time_ns == self._repeats_ns and value == self.last_reading(device, field.metric):
                continue
            self._series.append(field.series)
            self._times_ns.append(time_ns)
            self._values.append(value)
            field.before, field.last = field.last, value

    def _examine(
        self, device: DeviceFields, field: Field, value: Any, time_ns: int, units: Units
    ) -> float | None:
        """Return the reading that a value stands for, if any."""
        if field.kind in (Kind.NOTHING, Kind.SECRET):
            return None
        if isinstance(value, int | float) and field.kind is Kind.MEASURE:
            return self._checked(device, field, value, "", units)
        text = "" if value is None else str(value).strip()
        if text and field.kind is Kind.LABEL:
            self._state(device, field, text, time_ns)
        elif (switch := texts.SWITCHES.get(text.lower())) is not None:
            if field.text is not None:  # One mode among others.
                self._state(device, field, text, time_ns)
            return self._checked(device, field, switch, "", units)
        elif number := texts.number_in(text, field.last):
            return self._checked(device, field, *number, units)
        elif text == field.text:
            self._state(device, field, text, time_ns)
        else:
            self._word(device, field, text, time_ns)
        return None

    def _word(self, device: DeviceFields, field: Field, text: str, time_ns: int) -> None:
        lower = text.lower()
        if texts.is_failure(lower):
            raise InputError("the device could not read it")
        if texts.is_placeholder(lower):
            if field.series >= 0:
                raise InputError("it has no value")
        elif field.last not in (None, 0, 1) or texts.is_number_list(text):
            raise InputError("it is not a number")
        elif not texts.is_moment(text):
            self._state(device, field, text, time_ns)

    def _checked(self, device: DeviceFields, field: Field, value: float, unit: str, units: Units) -> float:
        if not -LARGEST <= value <= LARGEST:
            raise InputError("the device could not read it")
        if field.low > field.high or (unit and unit != field.unit):
            self._register(device, field, unit, units(field.metric))
        if value in CODES:
            last = self.last_reading(device, field.metric)
            if is_code(CODES[value], field.quantity, last, field.before):
                raise InputError("that is a sensor's code for a fault")
        series = self._naming.index[field.series]
        if not field.low <= value <= field.high and not self.context.is_calibrated(series):
            raise InputError("that is physically impossible; if it is a raw value, give the series a `scale`")
        return value

    def _register(self, device: DeviceFields, field: Field, unit: str, usual_unit: str) -> None:
        series = self._naming.described(device.name, field.metric, unit, usual_unit)
        field.series, field.unit = self._naming.register(series, self.sender), unit
        field.quantity = quantity_of(field.metric, self._naming.index[field.series].unit)
        _, field.low, field.high = field.quantity

    def _state(self, device: DeviceFields, field: Field, text: str, time_ns: int) -> None:
        """A repeat is left out, until a late state turns up that would otherwise pass for the newest."""
        if field.metric == TRIAL:
            self.tried.append(device.name)
            return
        if text == field.text and time_ns >= field.text_ns and self._is_alone:
            field.text_ns, field.is_repeated = time_ns, True
            return
        if len(text) > MAX_TEXT:
            raise LimitError(f"the text is longer than {MAX_TEXT:,} characters")
        if field.text is None:
            if device.texts >= MAX_TEXTS_OF_DEVICE:
                raise LimitError(f"the device has reached the limit of {MAX_TEXTS_OF_DEVICE} text values")
            self._naming.check_room(self.sender)
            self._naming.count_new(self.sender)
            device.texts += 1
        if field.text is None or not time_ns < field.text_ns <= self.context.clock() + MINUTE:
            field.text, field.text_ns = text, time_ns
        elif field.is_repeated:
            self._states.append(State(device.name, field.metric, field.text_ns, field.text))
        field.is_repeated = False
        self._states.append(State(device.name, field.metric, time_ns, text))

    def _field(self, device: DeviceFields, parent: Field, key: str | int) -> Field:
        metric = f"{parent.metric}.{key}" if parent.metric else str(key)
        check_length(metric)
        if not metric:
            raise InputError("it has no name")
        self._remember()
        kind = parent.kind if isinstance(key, int) or parent.kind is Kind.SECRET else kind_of(key)
        field = parent.inner[key] = device.fields.setdefault(metric, Field(metric, kind))
        return field

    def _remember(self) -> None:
        """Past the bound, start afresh. What is in use is soon back."""
        self._remembered += 1
        if self._remembered > MAX_REMEMBERED:
            self._devices, self.senders, self._remembered = {}, {}, 0


def _items(value: dict[str, Any] | list[Any], depth: int) -> Iterable[tuple[Any, Any]]:
    if depth >= MAX_DEPTH:
        raise LimitError(f"it is nested deeper than {MAX_DEPTH} levels")
    if isinstance(value, dict):
        return texts.with_unit(value).items()
    if len(value) > MAX_LIST:
        raise LimitError(f"a list of more than {MAX_LIST} values is not taken for so many series")
    return enumerate(value)
