"""A JetStream stream for each partition, for callers in any thread.

Messages are read by their sequence number, from any replica. So NATS keeps no state of a reader that could
be lost with a node.
"""

import asyncio
import logging
import socket
from collections.abc import Callable, Coroutine, Iterable, Mapping
from contextlib import suppress
from itertools import takewhile
from typing import Any, NamedTuple, TypeVar, cast

import nats
from nats.aio.client import Client
from nats.aio.msg import Msg
from nats.js.api import StreamState
from nats.js.errors import NotFoundError

from vedette.core.errors import BusyError
from vedette.core.times import from_datetime
from vedette.core.worker import start_thread

log = logging.getLogger(__name__)

Result = TypeVar("Result")

TIMEOUT_S = 5.0
CUT_AFTER_MS = 3000


class StoredMessage(NamedTuple):
    body: bytes
    stored_ns: int
    """By the clock of the stream's leader. It tells a message from another that has got the same number."""


class NatsStreams:
    """Failures are raised as BusyError. A message whose publishing failed may be stored all the same."""

    def __init__(self, servers: str, cluster: str) -> None:
        self._cluster = cluster
        self._listeners: dict[int, Callable[[int], None]] = {}
        self._is_listening = False
        self._loop = asyncio.new_event_loop()
        start_thread("nats", self._loop.run_forever)
        self._client = Client()
        self._streams = self._client.jetstream(timeout=TIMEOUT_S)
        connecting = self._client.connect(
            [server.strip() for server in servers.split(",")],
            error_cb=_note,
            max_reconnect_attempts=-1,
            reconnect_time_wait=1,
            reconnected_cb=self._notice_cuts,
            ping_interval=1,
            max_outstanding_pings=9,
            pending_size=0,  # What was answered with 503 must not be sent much later.
        )
        self._run(asyncio.wait_for(connecting, 6 * TIMEOUT_S))
        self._run(self._notice_cuts())

    def create(self, partition: int, replicas: int) -> None:
        name = self._name(partition)
        self._run(
            self._streams.add_stream(name=name, subjects=[name], num_replicas=replicas, allow_direct=True)
        )

    def publish(self, messages: Mapping[int, list[bytes]]) -> list[int]:
        """Publish, wait until a quorum has them all, and return each partition's last sequence number."""

        async def in_order(partition: int, bodies: list[bytes]) -> int:
            for body in bodies:
                stored = await self._streams.publish(self._name(partition), body, TIMEOUT_S)
                await self._client.publish(f"{self._cluster}.stored", b"%d %d" % (partition, stored.seq))
            return stored.seq

        return self._run(_all(in_order(*pair) for pair in messages.items()))

    def fetch(self, partition: int, first: int, count: int) -> list[StoredMessage]:
        """Fetch messages, up to the first that the replica which answers doesn't have yet."""

        async def one(sequence: int) -> StoredMessage:
            with suppress(NotFoundError):
                message = await self._streams.get_msg(self._name(partition), sequence, direct=True)
                if message.data and message.time:
                    return StoredMessage(message.data, from_datetime(message.time))
            return StoredMessage(b"", 0)

        found = self._run(_all(map(one, range(first, first + count))))
        return list(takewhile(lambda stored: stored.body, found))

    def states(self, partitions: Iterable[int]) -> list[StreamState]:
        found = self._run(_all(self._streams.stream_info(self._name(one)) for one in partitions))
        return [one.state for one in found]

    def purge(self, partition: int, up_to: int) -> None:
        self._run(self._streams.purge_stream(self._name(partition), seq=up_to + 1))

    def listen(self, partition: int, listener: Callable[[int], None]) -> None:
        """Set the partition's one listener. It is told of most new sequence numbers, and must be quick."""

        async def tell(message: Msg) -> None:
            about, sequence = map(int, message.data.split())
            if about in self._listeners:
                self._listeners[about](sequence)

        self._listeners[partition] = listener
        if not self._is_listening:
            self._run(self._client.subscribe(f"{self._cluster}.stored", cb=tell))
            self._is_listening = True

    def shout(self, subject: str, body: bytes) -> None:
        """Send a message that is not stored, without waiting. It is lost if no node can be reached."""

        async def send() -> None:
            with suppress(nats.errors.Error, OSError):
                await self._client.publish(f"{self._cluster}.{subject}", body)

        asyncio.run_coroutine_threadsafe(send(), self._loop)

    def overhear(self, subject: str, listener: Callable[[bytes], None]) -> Callable[[], object]:
        """Tell a quick listener what is shouted from now on, and return the function that ends that."""

        async def tell(message: Msg) -> None:
            listener(message.data)

        subscription = self._run(self._client.subscribe(f"{self._cluster}.{subject}", cb=tell))
        return lambda: asyncio.run_coroutine_threadsafe(subscription.unsubscribe(), self._loop)

    def close(self) -> None:
        with suppress(BusyError):
            self._run(self._client.close())
        self._loop.call_soon_threadsafe(self._loop.stop)

    async def _notice_cuts(self) -> None:
        """Have the system end a connection whose packets vanish.

        The client would wait for what it has buffered to leave, for a quarter of an hour, before it tried
        another node.
        """
        if option := getattr(socket, "TCP_USER_TIMEOUT", None):
            own = cast(Any, self._client)._transport._io_writer.get_extra_info("socket")
            own.setsockopt(socket.IPPROTO_TCP, option, CUT_AFTER_MS)

    def _name(self, partition: int) -> str:
        return f"{self._cluster}-{partition}"

    def _run(self, call: Coroutine[Any, Any, Result]) -> Result:
        try:
            return asyncio.run_coroutine_threadsafe(call, self._loop).result()
        except (nats.errors.Error, OSError) as error:
            raise BusyError(f"NATS can't be used just now ({error or 'no server answers'}).") from error


async def _all(calls: Iterable[Coroutine[Any, Any, Result]]) -> list[Result]:
    """Run the calls together. A failure is raised only once none of them is still under way."""
    tasks = list(map(asyncio.create_task, calls))
    await asyncio.gather(*tasks, return_exceptions=True)
    return [task.result() for task in tasks]


async def _note(error: Exception) -> None:
    log.debug("NATS: %r", error)
