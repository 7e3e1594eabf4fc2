"""People who sign in with a password. Only its Argon2id hash is stored."""

import threading
import unicodedata
from functools import cached_property

import argon2
import sqlalchemy as sa

from vedette.core.access import Grant, Role
from vedette.core.errors import InputError, NotFoundError
from vedette.store import schema
from vedette.store.database import Database

SHORTEST_PASSWORD, LONGEST_PASSWORD = 10, 1000
LONGEST_NAME = 100
ROLES = (Role.ADMIN, Role.OPERATOR, Role.VIEWER)

_row = schema.users.c


def plain_name(name: str) -> str:
    """A phone's keyboard adds capitals and spaces."""
    return unicodedata.normalize("NFKC", name).strip().casefold()


class Users:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._hasher = argon2.PasswordHasher()
        self._hashing = threading.Lock()  # Each hash takes 64 MB.

    def all(self) -> list[Grant]:
        with self._database.read() as connection:
            rows = connection.execute(sa.select(_row.name, _row.role).order_by(_row.name))
            return [Grant(Role(role), name=name) for name, role in rows]

    def put(self, name: str, role: Role | None = None, password: str | None = None) -> Grant:
        """Add a user, or change one, who is then signed out everywhere. None leaves a part as it is."""
        name = plain_name(name)
        if not (0 < len(name) <= LONGEST_NAME and name.isprintable()):
            raise InputError(f"A user's name must have from 1 to {LONGEST_NAME} printable characters.")
        if role not in (None, *ROLES):
            raise InputError(f"A user's role is one of: {', '.join(ROLES)}.")
        hashed = None if password is None else self._hash(password)
        with self._database.write() as connection:
            known = connection.execute(sa.select(schema.users).where(_row.name == name)).first()
            if known:
                role, hashed = role or Role(known.role), hashed or known.password
            if not (role and hashed):
                raise InputError(f'There is no user "{name}" yet, and a new one needs a role and a password.')
            schema.put(connection, schema.users, name=name, role=role, password=hashed)
            _sign_out(connection, name)
        return Grant(role, name=name)

    def remove(self, name: str) -> None:
        with self._database.write() as connection:
            if not connection.execute(sa.delete(schema.users).where(_row.name == plain_name(name))).rowcount:
                raise NotFoundError(f'There is no user "{name}".')
            _sign_out(connection, plain_name(name))

    def check(self, name: str, password: str) -> Grant | None:
        """It takes as long for a name that doesn't exist."""
        with self._database.read() as connection:
            user = connection.execute(sa.select(schema.users).where(_row.name == plain_name(name))).first()
        with self._hashing:
            try:
                self._hasher.verify(user.password if user else self._nobodys_hash, _encoded(password))
            except argon2.exceptions.VerificationError:
                return None
        return Grant(Role(user.role), name=user.name) if user else None

    @cached_property
    def _nobodys_hash(self) -> str:
        return self._hasher.hash("")

    def _hash(self, password: str) -> str:
        if not SHORTEST_PASSWORD <= len(password) <= LONGEST_PASSWORD:
            raise InputError(
                f"A password must have from {SHORTEST_PASSWORD} to {LONGEST_PASSWORD:,} characters."
            )
        with self._hashing:
            return self._hasher.hash(_encoded(password))


def _encoded(password: str) -> bytes:
    return unicodedata.normalize("NFKC", password).encode(errors="replace")


def _sign_out(connection: sa.Connection, name: str) -> None:
    tokens = schema.tokens.c
    connection.execute(sa.delete(schema.tokens).where(tokens.use == "session", tokens.name == name))
