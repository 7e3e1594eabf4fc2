"""Carries a site's questions to the workers of its partitions, and their replies back."""

import hmac
import io
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from functools import cache
from typing import Any, get_args

import httpx
import msgspec
import numpy as np
import sqlalchemy as sa

from vedette.alerts.service import OWN_DEVICE
from vedette.cluster import leases
from vedette.cluster.homes import Homes
from vedette.core import errors
from vedette.core.errors import BusyError, ForbiddenError, VedetteError
from vedette.core.partitions import Answers, Partitions, Reply, SharedNote, SiteQuestion
from vedette.store import schema
from vedette.store.database import Database, FencedError
from vedette.store.notes import load_note, put_note

PARTITION = "x-vedette-partition"
PROOF = "x-vedette-proof"
QUESTIONS = "/cluster/questions/"
_CONNECT_S = 3
_LOOK_EVERY_S = 2
# A turn lasts while a message is sent. A frozen process loses it with its lease, which ends its sessions.
_TURN = "SET LOCAL lock_timeout = '10s'; SET LOCAL idle_in_transaction_session_timeout = '2min'"


class _Outcome(msgspec.Struct, array_like=True):
    reply: msgspec.Raw = msgspec.Raw(b"\xc0")
    error: str = ""
    """The name of the class of a VedetteError, which `message` goes with."""
    message: str = ""


class Peers(Partitions):
    is_cluster = True

    def __init__(self, common: Database, homes: Homes, count: int, own: int | None) -> None:
        super().__init__()
        self.own, self.count = own, count
        self._common, self._homes = common, homes
        self._hosted: set[str] = set()
        self._proof = hmac.digest(load_note(common, "signing key"), b"questions", "sha256").hex()

    def ask(self, question: SiteQuestion[Reply], among: Iterable[int] | None = None) -> Answers[Reply]:
        chosen = self._chosen(among)
        others = [one for one in chosen if one != self.own]
        addresses = self._addresses() if others else []
        pool = ThreadPoolExecutor(len(others) or 1, "question")
        sent = {one: pool.submit(self._send, question, one, addresses[one]) for one in others}
        pool.shutdown(wait=False)
        try:
            replies = super().ask(question, set(chosen) - set(others)).replies
        finally:
            self._wait_for(sent, addresses)
        for one, future in sent.items():
            if future.done() and (outcome := future.result()):
                replies[one] = _opened(outcome, type(question))
        return Answers(dict(sorted(replies.items())), [one for one in chosen if one not in replies])

    def answer(self, name: str, body: bytes, proof: str) -> bytes:
        """Answer what another process of the cluster has asked."""
        if not hmac.compare_digest(proof.encode(), self._proof.encode()):
            raise ForbiddenError("Only the cluster's own processes may ask that.")
        kind = next((kind for kind in self._handlers if _name(kind) == name), None)
        if kind is None:
            raise BusyError(f"This worker doesn't answer {name}.")
        try:
            outcome = _Outcome(msgspec.Raw(_encode(self._handlers[kind](_decode(body, kind)))))
        except FencedError:
            raise  # The partition is changing hands, so it counts as missing.
        except VedetteError as error:
            general = next(one for one in type(error).__mro__ if one in _PASSED_ON)
            outcome = _Outcome(error=general.__name__, message=str(error))
        return _encode(outcome)

    @contextmanager
    def turn(self, name: str) -> Iterator[SharedNote]:
        with self._common.write() as connection:
            connection.exec_driver_sql(_TURN)
            connection.execute(sa.select(sa.func.pg_advisory_xact_lock(sa.func.hashtext(name))))
            yield (note := SharedNote(schema.meta_value(connection, name)))
            put_note(connection, name, note.value)

    def pulse(self) -> Hashable:
        return tuple((one.address, one.progress.sequence) for one in leases.standings(self._common))

    def home_of(self, device: str) -> int | None:
        return self._homes.of(device)

    def house(self, device: str) -> int:
        known = self._homes.of(device)
        return self._homes.house({device})[device] if known is None else known

    def host(self, device: str) -> None:
        if device != OWN_DEVICE and device not in self._hosted:  # Each partition tells of its own troubles.
            super().host(device)
            self._hosted.add(device)

    def devices_of(self, partition: int) -> list[str]:
        return self._homes.devices_of(partition)

    def _addresses(self) -> list[str | None]:
        return [one.address for one in leases.standings(self._common)]

    def _wait_for(self, sent: Mapping[int, Future[Any]], addresses: Sequence[str | None]) -> None:
        """Wait for the replies, but not for a worker that has lost its lease, as a frozen one does."""
        while wait(sent.values(), _LOOK_EVERY_S).not_done:
            now = self._addresses()
            sent = {one: future for one, future in sent.items() if now[one] == addresses[one]}

    def _send(self, question: SiteQuestion[Any], partition: int, address: str | None) -> _Outcome | None:
        if address is None:
            return None
        headers = {PARTITION: str(partition), PROOF: self._proof}
        try:
            reply = _client().post(
                address + QUESTIONS + _name(type(question)),
                content=_encode(question),
                headers=headers,
                timeout=httpx.Timeout(question.patience_s, connect=_CONNECT_S),
            )
        except httpx.TransportError:
            return None
        return msgspec.msgpack.decode(reply.content, type=_Outcome) if reply.is_success else None


_PASSED_ON = (
    *(errors.LimitError, errors.NotFoundError, errors.InputError, errors.ForbiddenError),
    *(errors.TooOftenError, errors.BusyError, errors.VedetteError),
)


@cache
def _client() -> httpx.Client:
    return httpx.Client(limits=httpx.Limits(max_connections=None), trust_env=False)


def _name(kind: type) -> str:
    return f"{kind.__module__}.{kind.__qualname__}"


def _opened(outcome: _Outcome, kind: Any) -> Any:
    if outcome.error:
        raise getattr(errors, outcome.error)(outcome.message)
    [reply_type] = get_args(kind.__orig_bases__[0])
    return _decode(outcome.reply, reply_type)


def _encode(value: object) -> bytes:
    def packed(part: Any) -> Any:
        if isinstance(part, np.generic):
            return part.item()
        np.save(buffer := io.BytesIO(), part, allow_pickle=False)
        return buffer.getbuffer()

    return msgspec.msgpack.encode(value, enc_hook=packed)


def _decode(body: bytes | msgspec.Raw, kind: Any) -> Any:
    return msgspec.msgpack.decode(body, type=kind, dec_hook=lambda _, part: np.load(io.BytesIO(part)))
