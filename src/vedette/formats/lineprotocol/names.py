"""From the escaped bytes of a line to the names of its series."""

import re

from vedette.core.access import only_as
from vedette.core.errors import InputError, LimitError
from vedette.core.series import MAX_NAME_LENGTH, Series, Tags

_ESCAPE_IN_NAME = re.compile(r"\\([\\ ,=])")
_ESCAPE_IN_TEXT = re.compile(r'\\([\\"])')
# Decoded UTF-8 never holds a surrogate, so these can stand in for escaped characters while a head is split.
_STAND_INS = {"\\": "\ud800", " ": "\ud801", ",": "\ud802", "=": "\ud803"}
_RESTORE = str.maketrans({stand_in: character for character, stand_in in _STAND_INS.items()})

Head = tuple[str, str, Tags]
"""The device, the measurement and the other tags."""


def read_head(raw: bytes, bound_device: str | None) -> Head:
    head = _decode(raw)
    if escaped := "\\" in head:
        head = _ESCAPE_IN_NAME.sub(lambda escape: _STAND_INS[escape[1]], head)
    measurement, *pairs = head.split(",")
    if not measurement:
        raise InputError("the measurement has no name")
    tags = {}
    for pair in pairs:
        key, _, value = pair.partition("=")
        if escaped:
            key, value = key.translate(_RESTORE), value.translate(_RESTORE)
        if not (key and value):
            raise InputError("a tag is not written as name=value")
        if key in tags:
            raise InputError("a tag is given twice")
        tags[key] = value
    if escaped:
        measurement = measurement.translate(_RESTORE)

    named = tags.pop("device", None) or tags.pop("host", None)
    if named and bound_device is not None and named != bound_device:
        raise InputError(only_as(bound_device))
    return _limited(named or bound_device or measurement), measurement, tuple(sorted(tags.items()))


def name_series(head: Head, raw_field: bytes) -> Series:
    device, measurement, tags = head
    field = _decode(raw_field)
    if "\\" in field:
        field = _ESCAPE_IN_NAME.sub(r"\1", field)
    return Series(device, _limited(f"{measurement}.{field}"), tags)


def read_text(raw: bytes) -> str:
    text = _decode(raw)
    return _ESCAPE_IN_TEXT.sub(r"\1", text) if "\\" in text else text


def _decode(raw: bytes) -> str:
    try:
        return raw.decode()
    except UnicodeDecodeError as error:
        raise InputError("the line is not valid UTF-8") from error


def _limited(name: str) -> str:
    if len(name) > MAX_NAME_LENGTH:
        raise LimitError(f'the name "{name[:24]}..." is longer than {MAX_NAME_LENGTH} characters')
    return name
