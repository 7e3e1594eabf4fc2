"""Reads a block: one text as a JSON object, or a list of them."""

from datetime import date
from hashlib import blake2b
from typing import NamedTuple
from zoneinfo import ZoneInfo

import msgspec
from msgspec import Struct

from vedette.core.errors import InputError
from vedette.core.times import FIRST_BELIEVED, MINUTE, parse_time, to_datetime

_MOST_AHEAD = 5 * MINUTE


class _Sent(Struct):
    text: str
    time: str | float | None = None
    id: str | int | None = None


class Text(NamedTuple):
    words: str
    day: date
    fingerprint: int
    """It is the same whenever the text is sent again."""


def read_block(content: bytes, time_ns: int, zone: ZoneInfo) -> list[Text]:
    try:
        sent = msgspec.json.decode(content.decode("utf-8-sig"), type=_Sent | list[_Sent])
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise InputError(
            f'Send JSON in UTF-8, like {{"text": "Lovely!"}} or a list of such: {error}'
        ) from error
    each = sent if isinstance(sent, list) else [sent]
    return [_placed(one, time_ns, zone) for one in each if one.text.strip()]


def fingerprint(content: bytes) -> int:
    return int.from_bytes(blake2b(content, digest_size=8).digest())


def _placed(sent: _Sent, block_ns: int, zone: ZoneInfo) -> Text:
    own_ns = None if sent.time is None else parse_time(sent.time, zone)
    if own_ns is not None and not FIRST_BELIEVED <= own_ns <= block_ns + _MOST_AHEAD:
        raise InputError(
            f'The time "{sent.time}" is in the future, or before 2001. Numbers are Unix seconds.'
        )
    identity = [own_ns, sent.text.split()] if sent.id in (None, "") else str(sent.id)
    day = to_datetime(min(own_ns or block_ns, block_ns), zone).date()
    return Text(sent.text, day, fingerprint(msgspec.json.encode(identity)))
