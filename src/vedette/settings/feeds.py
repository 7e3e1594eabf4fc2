"""What the settings promise will send readings."""

from hashlib import sha256

import msgspec
from msgspec import Struct

from vedette.core.settings import Secret


class Feed(Struct, frozen=True, order=True):
    device: str
    metric: str = ""
    """Without one, it is the whole device."""
    mark: str = ""
    """What it is known by when its name changes. Without one, a new name is a new feed."""


def fingerprint(value: object) -> str:
    """Return a digest of settings that is the same in every run, and gives no secret away."""
    return sha256(msgspec.json.encode(value, enc_hook=in_full, order="deterministic")).hexdigest()[:16]


def in_full(value: object) -> str:
    return value.reveal() if isinstance(value, Secret) else str(value)
