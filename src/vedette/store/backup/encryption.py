"""Backups in the age format. They pass through a pipe, so the plain archive never touches a disk."""

import os
from collections.abc import Callable, Sequence
from typing import IO, Any, TypeVar

import pyrage

from vedette.core.errors import InputError
from vedette.core.worker import thread_pool

MAGIC = b"age-encryption.org/"

Result = TypeVar("Result")


def new_key() -> tuple[str, str]:
    """Return the text of an identity file, as `age-keygen` writes it, and the public key."""
    identity = pyrage.x25519.Identity.generate()
    return f"# public key: {identity.to_public()}\n{identity}\n", str(identity.to_public())


def recipients_of(public_keys: Sequence[str]) -> list[Any]:
    try:
        return [pyrage.x25519.Recipient.from_str(key) for key in public_keys]
    except pyrage.RecipientError as error:
        raise InputError('A public key starts with "age1". `vedette backup-key` makes one.') from error


def identities_in(key_file: str) -> list[Any]:
    """Return the secret keys in the text of an identity file."""
    lines = (line.strip() for line in key_file.splitlines())
    try:
        return [pyrage.x25519.Identity.from_str(line) for line in lines if line.startswith("AGE-")]
    except pyrage.IdentityError as error:
        raise InputError(f"The key's file is damaged ({error}).") from error


def encrypting(write: Callable[[IO[bytes]], Result], out: IO[bytes], public_keys: Sequence[str]) -> Result:
    recipients = recipients_of(public_keys)
    result: Result = _piped(write, lambda plain: pyrage.encrypt_io(plain, out, recipients))[0]
    return result


def decrypting(backup: IO[bytes], read: Callable[[IO[bytes]], Result], key_file: str) -> Result:
    def decrypt(plain: IO[bytes]) -> None:
        try:
            pyrage.decrypt_io(backup, plain, identities_in(key_file))
        except (pyrage.DecryptError, OSError) as error:
            raise InputError(f"The key doesn't open it, or it is damaged ({error}).") from error

    result: Result = _piped(decrypt, read)[1]
    return result


def _piped(write: Callable[[IO[bytes]], Any], read: Callable[[IO[bytes]], Any]) -> tuple[Any, Any]:
    """Run `write` piped into `read`. The writer's failure comes first, as it starves the reader."""
    reading, writing = os.pipe()

    def produce() -> Any:
        with os.fdopen(writing, "wb") as pipe:
            return write(pipe)

    with thread_pool("pipe writer") as thread, os.fdopen(reading, "rb") as pipe:
        written = thread.submit(produce)
        try:
            consumed = read(pipe)
        finally:
            while pipe.read(1 << 20):
                pass
            produced = written.result()
    return produced, consumed
