"""Parts: the encrypted objects of which a backup is made. Each has a key of its own, and never changes."""

import hmac
import os
from collections.abc import Iterator
from hashlib import sha256
from typing import IO, TypeVar

import msgspec
import zstandard
from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import ChaCha20Poly1305

from vedette.core.errors import VedetteError
from vedette.store.bucket import Bucket

PARTS = "parts"
PIECE_BYTES = 1 << 20
_NONCE_BYTES = 12

Value = TypeVar("Value")


class DamageError(VedetteError):
    """Something in the store is missing, or is not what was put there."""


class Part(msgspec.Struct, frozen=True, array_like=True, gc=False):
    """All that it takes to find, open and check a part."""

    key: bytes
    digest: bytes
    """The content's SHA-256. The cipher's tag alone would let whoever once had the key change the part."""

    @classmethod
    def of(cls, content: bytes, secret: bytes) -> "Part":
        """The same content gives the same part, and without the secret nobody can test a guess at it."""
        digest = sha256(content).digest()
        return cls(hmac.digest(secret, digest, "sha256"), digest)

    @property
    def name(self) -> str:
        return f"{PARTS}/{sha256(self.key).hexdigest()[:32]}"


def seal(key: bytes, name: str, content: bytes) -> bytes:
    """Compress and encrypt an object's content, so that it opens only under that name."""
    nonce = os.urandom(_NONCE_BYTES)
    return nonce + ChaCha20Poly1305(key).encrypt(nonce, zstandard.compress(content), name.encode())


def unseal(key: bytes, name: str, sealed: bytes) -> bytes | None:
    """Return None unless this very object was sealed with this key."""
    try:
        packed = ChaCha20Poly1305(key).decrypt(sealed[:_NONCE_BYTES], sealed[_NONCE_BYTES:], name.encode())
        return zstandard.decompress(packed)
    except (InvalidTag, ValueError, zstandard.ZstdError):
        return None


def fetch(bucket: Bucket, part: Part, within: str) -> bytes:
    """Return a part's content. `within` says what it is a part of."""
    if (sealed := bucket.get(part.name)) is None:
        raise DamageError(f"{part.name}, a part of {within}, is missing")
    content = unseal(part.key, part.name, sealed)
    if content is None or sha256(content).digest() != part.digest:
        raise DamageError(f"{part.name}, a part of {within}, was changed or swapped")
    return content


def fetch_as(shape: type[Value], bucket: Bucket, part: Part, within: str) -> Value:
    return msgspec.msgpack.decode(fetch(bucket, part, within), type=shape)


def pieces(file: IO[bytes]) -> Iterator[bytes]:
    return iter(lambda: file.read(PIECE_BYTES), b"")
