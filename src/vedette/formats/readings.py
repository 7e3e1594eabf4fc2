"""Vedette's own JSON: `[{"device", "metric", "value", "time"}]`."""

import codecs
import math
import re
from datetime import tzinfo
from functools import cache, partial
from typing import Annotated

import msgspec
from msgspec import Meta, Raw, Struct

from vedette.core.access import only_as
from vedette.core.batch import KEPT_REJECTS, NO_TIME, Batch, Parsed, Reject, State
from vedette.core.errors import InputError, LimitError
from vedette.core.series import MAX_NAME_LENGTH, Series
from vedette.core.series_index import SeriesIndex
from vedette.core.times import EARLIEST, LATEST, SECOND, parse_time
from vedette.formats.dialects.texts import number_in

MAX_COMMAS = 5_000_000
"""Each item costs an object, however small it is."""
# No JSON, but what Python and printf write for a failed probe. It must not cost the other items.
_NOT_A_NUMBER = re.compile(rb'"value"\s*+:\s*+[-+]?(?:nan|inf(?:inity)?)\b', re.IGNORECASE)

_Name = Annotated[str, Meta(min_length=1, max_length=MAX_NAME_LENGTH)]


class Item(Struct, forbid_unknown_fields=True, kw_only=True):
    """A reading, or with `text` in place of `value`, a state of the device."""

    device: _Name | None = None
    metric: _Name
    value: float | bool | str | None = None
    """A text is a number with or without its unit, such as "4.2 kW"."""
    text: Annotated[str, Meta(max_length=1 << 16)] | None = None
    time: float | str | None = None
    unit: str = ""
    tags: dict[_Name, _Name] = {}


_decode_items = msgspec.json.Decoder(list[Raw]).decode
_decode_item = msgspec.json.Decoder(Item).decode


def parse_readings(body: bytes, index: SeriesIndex, zone: tzinfo, own_device: str | None = None) -> Parsed:
    """A bad item costs only itself. With `own_device`, items about other devices are bad."""
    items = _split(body.removeprefix(codecs.BOM_UTF8))
    ids, times_ns, values, states, rejected = [], [], [], [], 0
    rejects: list[Reject] = []
    time_of = cache(partial(_time, zone))  # Many items have the same.
    for number, raw in enumerate(items):
        try:
            item = _decode_item(raw)
            device, time_ns = _device(item, own_device), time_of(item.time)
            if item.value is not None:
                tags = tuple(sorted(item.tags.items())) if item.tags else ()
                value, unit = _in_text(item.value) if isinstance(item.value, str) else (item.value, "")
                series = Series(device, item.metric, tags, unit or item.unit)
                ids.append(index.inlet(series, own_device is not None))
                times_ns.append(time_ns)
                values.append(value)
            elif item.text is not None:
                states.append(State(device, item.metric, time_ns, item.text))
            else:
                raise InputError("it has no `value` that is a number")
        except (msgspec.DecodeError, ValueError) as error:
            rejected += 1
            if len(rejects) < KEPT_REJECTS:
                rejects.append(
                    Reject(f"item {number}", str(error), bytes(raw)[:120].decode(errors="replace"))
                )
    return Parsed(Batch.of(ids, times_ns, values), states, rejects, rejected)


def _split(body: bytes) -> list[Raw]:
    if body.count(b",") > MAX_COMMAS:
        raise LimitError(f"The body has more than {MAX_COMMAS:,} JSON fields. Send it in parts.")
    if body.lstrip().startswith(b"{"):
        return [Raw(body)]
    try:
        try:
            return _decode_items(body)
        except msgspec.DecodeError:
            return _decode_items(_NOT_A_NUMBER.sub(rb'"value":null', body))
    except (msgspec.DecodeError, RecursionError) as error:
        raise InputError(
            f'The body must be a JSON list like [{{"device", "metric", "value"}}]: {error}'
        ) from error


def _in_text(text: str) -> tuple[float, str]:
    number = number_in(text.strip()) if len(text) <= 64 else None
    if not (number and math.isfinite(number[0])):
        raise InputError('its `value` is no number, nor one with a unit such as "4.2 kW"')
    return number


def _device(item: Item, own_device: str | None) -> str:
    if not (device := item.device or own_device):
        raise InputError("it has no `device`")
    if own_device and device != own_device:
        raise InputError(only_as(own_device))
    return device


def _time(zone: tzinfo, given: float | str | None) -> int:
    if given is None:
        return NO_TIME
    time_ns = parse_time(given, zone)
    # Too large for seconds, it may be in a finer unit. The intake tries those.
    return max(time_ns, EARLIEST) if time_ns <= LATEST else min(time_ns // SECOND, LATEST)
