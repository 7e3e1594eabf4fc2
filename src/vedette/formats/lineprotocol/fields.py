"""From the escaped bytes of a line to its words."""

import re
from functools import lru_cache

from msgspec import Struct

from vedette.core.errors import InputError
from vedette.core.series import Tags

_ESCAPE_IN_NAME = re.compile(r"\\([\\ ,=])")
_ESCAPE_IN_TEXT = re.compile(r'\\([\\"])')
# Decoded UTF-8 never holds a surrogate, so these can stand in for escaped characters while a head is split.
_STAND_INS = {"\\": "\ud800", " ": "\ud801", ",": "\ud802", "=": "\ud803"}
_RESTORE = str.maketrans({stand_in: character for character, stand_in in _STAND_INS.items()})


class Head(Struct, frozen=True, gc=False, cache_hash=True):
    measurement: str
    tags: Tags


class Field(Struct, frozen=True, gc=False):
    """What InfluxDB keeps a series of."""

    head: Head
    name: str


def read_head(raw: bytes) -> Head:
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
    return Head(measurement.translate(_RESTORE) if escaped else measurement, tuple(sorted(tags.items())))


@lru_cache(maxsize=4096)  # Many heads have the same few fields.
def read_name(raw: bytes) -> str:
    name = _decode(raw)
    return _ESCAPE_IN_NAME.sub(r"\1", name) if "\\" in name else name


def read_text(raw: bytes) -> str:
    text = _decode(raw)
    return _ESCAPE_IN_TEXT.sub(r"\1", text) if "\\" in text else text


def _decode(raw: bytes) -> str:
    try:
        return raw.decode()
    except UnicodeDecodeError as error:
        raise InputError("the line is not valid UTF-8") from error
