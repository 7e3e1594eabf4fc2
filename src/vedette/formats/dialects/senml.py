"""SenML in JSON (RFC 8428)."""

from typing import Any

from vedette.core.errors import InputError
from vedette.core.times import SECOND
from vedette.core.units import symbol_of
from vedette.formats.dialects.collector import Collector
from vedette.formats.dialects.message import Route
from vedette.formats.dialects.payloads import loads
from vedette.formats.dialects.texts import number_in
from vedette.formats.dialects.times import time_in

VERSION = 10
RELATIVE_BELOW = 2**28

_BASES = ("bn", "bt", "bu", "bv", "bs", "bver")
_VALUES = ("v", "vb", "vs", "vd", "s")


def is_pack(records: list[Any]) -> bool:
    return any(
        isinstance(record, dict) and ("bn" in record or ("n" in record and record.keys() & _VALUES))
        for record in records
    )


def read(route: Route, payload: bytes, out: Collector) -> None:
    if not isinstance(records := loads(payload), list):
        raise InputError("it is not a JSON list of SenML records")
    add(route.device, records, out)


def add(device: str, records: list[Any], out: Collector) -> None:
    """The base name is the device. Without one, the records are of `device`."""
    base: dict[str, Any] = {}
    now_ns = out.arrival_ns()
    for number, record in enumerate(records):
        try:
            if not isinstance(record, dict):
                raise InputError("it is not an object")
            base |= {key: record[key] for key in _BASES if key in record}
            _add_record(device, base, record, now_ns, out)
        except InputError as error:
            out.reject(device, f"record {number}", error, record)


def _add_record(
    device: str, base: dict[str, Any], record: dict[str, Any], now_ns: int, out: Collector
) -> None:
    if _number(base, "bver") > VERSION or any(key.endswith("_") for key in record):
        raise InputError(f"it needs more than version {VERSION} of SenML")
    device = _text(base, "bn").rstrip(":/._-") or device
    metric = _text(record, "n").lstrip(":/.") or "value"
    base_s = _number(base, "bt")
    # No reading is from the future: a small base time is a count since boot.
    seconds = (0 if 0 < base_s < RELATIVE_BELOW else base_s) + _number(record, "t")
    if seconds >= RELATIVE_BELOW:
        time_ns = time_in(seconds) or now_ns
    else:
        time_ns = max(now_ns + round(seconds * SECOND), 0) if seconds else now_ns
    if unit := _text(record, "u") or _text(base, "bu"):
        out.describe(device, metric, symbol_of(unit) or unit)
    if "vs" in record:
        out.add_text(device, metric, _text(record, "vs"), time_ns)
    elif key := next((key for key in ("v", "vb", "s") if key in record), None):
        offset = _number(base, f"b{key}")
        out.add(device, {metric: offset + _number(record, key) if offset else record[key]}, time_ns)


def _number(fields: dict[str, Any], key: str) -> float:
    value = fields.get(key, 0)
    if isinstance(value, str) and (found := number_in(value.strip())):
        value = found[0]
    if not isinstance(value, int | float) or not -1e30 < value < 1e30:
        raise InputError(f"its `{key}` is not a number")
    return value


def _text(fields: dict[str, Any], key: str) -> str:
    if not isinstance(value := fields.get(key, ""), str):
        raise InputError(f"its `{key}` is not text")
    return value
