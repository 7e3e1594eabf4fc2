"""Tokens. Only their digests are stored; they are long and random, so a fast hash is enough."""

import hashlib
import secrets
from typing import Any, Literal, NamedTuple

import sqlalchemy as sa

from vedette.core.access import Caller, Grant, Role, lesser_roles, user_of
from vedette.core.errors import DiskError
from vedette.core.times import DAY, HOUR, SECOND
from vedette.store import schema
from vedette.store.database import Database

Use = Literal["api", "link", "session"]
"""A token is for a program or device, for signing a browser in once, or for a signed-in browser."""

SESSION_LIFETIME = 90 * DAY
LIFETIMES: dict[Use, int | None] = {"api": None, "link": DAY, "session": SESSION_LIFETIME}
UNSTORED_LIFETIME = HOUR
# How long a token that another process has revoked may go on working.
TRUST = 2 * SECOND

_row = schema.tokens.c


class Token(NamedTuple):
    id: str
    use: Use
    grant: Caller
    created_ns: int

    @property
    def is_for_equipment(self) -> bool:
        """Say whether it only sends readings. Revoking that with its maker would end the watch on them."""
        return not self.grant.allows("view")


class _Unstored(NamedTuple):
    """A session that began while the disk was full. It ends early if its user's row changes."""

    token: Token
    user: object


class Tokens:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._recent: dict[tuple[str, Use], tuple[Grant, int]] = {}
        self._given: dict[str, Grant] = {}
        self._unstored: dict[str, _Unstored] = {}

    def admit(self, secret: str, grant: Grant) -> None:
        """Accept a token that was chosen elsewhere, for as long as this process runs."""
        self._given[_digest(secret)] = grant

    def create(self, grant: Grant, now_ns: int, use: Use = "api", by: Grant | None = None) -> tuple[str, str]:
        """Return the new token's id, and its secret, which can't be had again.

        It belongs to the user behind `by`, so a token that is made with a user's token is that user's too.
        """
        id_, secret, lifetime = secrets.token_hex(4), secrets.token_hex(20), LIFETIMES[use]
        row = {"id": id_, "digest": _digest(secret), "use": use, "created_ns": now_ns}
        with self._database.write() as connection:
            connection.execute(sa.delete(schema.tokens).where(_row.expires_ns < now_ns))
            connection.execute(
                sa.insert(schema.tokens).values(
                    **row,
                    role=grant.role,
                    device=grant.device,
                    name=grant.name or ("" if grant.device else f"{use} token {id_}"),
                    expires_ns=lifetime and now_ns + lifetime,
                    owner=user_of(by or grant),
                )
            )
        return id_, secret

    def start_session(self, grant: Grant, now_ns: int) -> str:
        """Return a new session's secret. On a full disk, a user's session is kept in memory for a while."""
        try:
            return self.create(grant, now_ns, "session")[1]
        except DiskError:
            if not (isinstance(grant, Caller) and grant.user):
                raise
        secret, token = secrets.token_hex(20), Token(secrets.token_hex(4), "session", grant, now_ns)
        self._unstored = {**self._unstored_at(now_ns), _digest(secret): _Unstored(token, self._user(grant))}
        return secret

    def check(self, secret: str, now_ns: int, use: Use = "api") -> Grant | None:
        digest = _digest(secret)
        if use == "api" and digest in self._given:
            return self._given[digest]
        if use == "session" and digest in self._unstored:
            held = self._unstored_at(now_ns).get(digest)
            return held.token.grant if held else None
        if (recent := self._recent.get((digest, use))) and 0 <= now_ns - recent[1] < TRUST:
            return recent[0]
        with self._database.read() as connection:
            row = connection.execute(sa.select(schema.tokens).where(_valid(digest, use, now_ns))).first()
        if row is None:
            return None
        self._recent[digest, use] = _grant(row), now_ns
        return _grant(row)

    def identify(self, secret: str, now_ns: int) -> tuple[str, Grant] | None:
        """Return the id and grant of an API token, for a connection that outlasts one check."""
        if (digest := _digest(secret)) in self._given:
            return digest[:8], self._given[digest]
        with self._database.read() as connection:
            row = connection.execute(sa.select(schema.tokens).where(_valid(digest, "api", now_ns))).first()
        return None if row is None else (row.id, _grant(row))

    def ids(self, now_ns: int) -> set[str]:
        """Return the ids of the tokens that still work."""
        with self._database.read() as connection:
            stored = set(connection.scalars(sa.select(_row.id).where(_unexpired(now_ns))))
        return stored | {digest[:8] for digest in self._given}

    def redeem(self, secret: str, now_ns: int, use: Use = "link") -> Grant | None:
        """Use up a sign-in link, or end a session."""
        if use == "session" and (held := self._unstored.pop(_digest(secret), None)):
            return held.token.grant
        valid = _valid(_digest(secret), use, now_ns)
        with self._database.write() as connection:
            row = connection.execute(sa.select(schema.tokens).where(valid)).first()
            connection.execute(sa.delete(schema.tokens).where(valid))
        self.distrust()
        return None if row is None else _grant(row)

    def describe(self, id_: str, now_ns: int) -> str:
        return next((one.grant.describe_token(id_) for one in self.all(now_ns) if one.id == id_), id_)

    def revoke(self, id_: str) -> bool:
        for digest, held in list(self._unstored.items()):
            if held.token.id == id_:
                return bool(self._unstored.pop(digest, None))
        with self._database.write() as connection:
            found = connection.execute(sa.delete(schema.tokens).where(_row.id == id_)).rowcount
        self.distrust()
        return bool(found)

    def distrust(self) -> None:
        """Look every token up again, since some were just removed."""
        self._recent.clear()

    def all(self, now_ns: int) -> list[Token]:
        query = sa.select(schema.tokens).where(_unexpired(now_ns)).order_by(_row.created_ns)
        with self._database.read() as connection:
            stored = list(map(_token, connection.execute(query)))
        return stored + [held.token for held in self._unstored_at(now_ns).values()]

    def _unstored_at(self, now_ns: int) -> dict[str, _Unstored]:
        return {
            digest: held
            for digest, held in list(self._unstored.items())
            if abs(now_ns - held.token.created_ns) < UNSTORED_LIFETIME
            and held.user == self._user(held.token.grant)
        }

    def _user(self, grant: Caller) -> object:
        with self._database.read() as connection:
            return connection.execute(
                sa.select(schema.users).where(schema.users.c.name == grant.user)
            ).first()


def sign_out(connection: sa.Connection, user: str) -> None:
    connection.execute(sa.delete(schema.tokens).where(_row.use == "session", _row.owner == user))


def sign_out_links(connection: sa.Connection, role: Role, sparing: str) -> None:
    """End the sign-in links that may be in the hands of a user with this role, and their browsers' sessions.

    A link names nobody, so it may be anyone's who has at least its role. `sparing` is a session's secret.
    """
    by_link = _row.use.in_(["link", "session"]) & (_row.owner == "") & _row.role.in_(lesser_roles(role))
    connection.execute(sa.delete(schema.tokens).where(by_link, _row.digest != _digest(sparing)))


def revoke_beyond(connection: sa.Connection, user: str, role: Role | None) -> list[Token]:
    """Revoke and return a user's tokens that may do more than their role. A removed user has none."""
    rows = connection.execute(sa.select(schema.tokens).where(_row.use == "api", _row.owner == user))
    allowed = lesser_roles(role) if role else []
    revoked = [one for one in map(_token, rows) if not (one.is_for_equipment or one.grant.role in allowed)]
    connection.execute(sa.delete(schema.tokens).where(_row.id.in_([one.id for one in revoked])))
    return revoked


def _digest(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def _unexpired(now_ns: int) -> sa.ColumnElement[bool]:
    return _row.expires_ns.is_(None) | (_row.expires_ns > now_ns)


def _valid(digest: str, use: Use, now_ns: int) -> sa.ColumnElement[bool]:
    return (_row.digest == digest) & (_row.use == use) & _unexpired(now_ns)


def _grant(row: sa.Row[Any]) -> Caller:
    return Caller(Role(row.role), row.device, row.name, row.owner)


def _token(row: sa.Row[Any]) -> Token:
    return Token(row.id, row.use, _grant(row), row.created_ns)
