"""Bytes to Python values."""

import msgspec

from vedette.core.errors import InputError


def loads(payload: bytes) -> object:
    try:
        return msgspec.json.decode(payload)
    except (ValueError, msgspec.DecodeError, RecursionError) as error:
        raise InputError(f"it is not JSON: {error}") from error
