"""How a part of a site reaches the rest of it. One machine is a site of one partition."""

import threading
from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, ClassVar, Generic, TypeVar

from msgspec import Struct

from vedette.core.errors import BusyError, NotFoundError, VedetteError

IDS_PER_PARTITION = 10**10
"""The first partition's ids are the site's, so a machine that is moved into a cluster keeps its links."""

PAGE_PATIENCE_S = 5
"""A live page shows a partition as unknown sooner than it would give up on the server."""

Reply = TypeVar("Reply")
Asked = TypeVar("Asked", bound="SiteQuestion[Any]")


class SiteQuestion(Struct, Generic[Reply], frozen=True):
    """What each partition answers for its own devices.

    In a cluster, it and its reply travel as MessagePack. They may hold whatever msgspec knows, and arrays.
    """

    patience_s: ClassVar[float] = 20
    """A partition that takes longer counts as missing."""


@dataclass
class SharedNote:
    value: bytes = b""


class ElsewhereError(VedetteError):
    """Another partition has to take this request, and nothing was done here. A front end sends it there."""

    def __init__(self, partition: int) -> None:
        super().__init__(f"That belongs to partition {partition}.")
        self.partition = partition


def unanswered(partition: int) -> BusyError:
    return BusyError(f"No worker answers for partition {partition}. Try again shortly.")


@dataclass(frozen=True)
class Answers(Generic[Reply]):
    replies: dict[int, Reply]
    """By partition, in order."""
    missing: list[int]
    """The partitions that did not answer. Nothing is known of their devices, so none may look well."""

    def whole(self) -> list[Reply]:
        """Return every partition's reply, or raise BusyError if one is missing."""
        if self.missing:
            raise unanswered(self.missing[0])
        return list(self.replies.values())


class Partitions:
    """A site's partitions, as one of them sees them. Any call may wait, so none is for the event loop."""

    own: int | None = 0
    """This partition's number. A cluster's front end has none."""
    count = 1
    is_cluster = False

    def __init__(self) -> None:
        self._handlers: dict[type, Callable[[Any], Any]] = {}
        self._turn = threading.Lock()
        self._notes: dict[str, bytes] = {}

    @property
    def leads(self) -> bool:
        """Return whether this partition does what a site must do only once."""
        return self.own == 0

    def on(self, kind: type[Asked], handler: Callable[[Asked], object]) -> None:
        """Have this partition answer a kind of question, in the thread that brings it."""
        self._handlers[kind] = handler

    def ask(self, question: SiteQuestion[Reply], among: Iterable[int] | None = None) -> Answers[Reply]:
        """Ask all partitions, or those that are named. A handler's VedetteError is raised here."""
        return Answers({one: self._handlers[type(question)](question) for one in self._chosen(among)}, [])

    def ask_one(self, partition: int, question: SiteQuestion[Reply]) -> Reply:
        return self.ask(question, [partition]).whole()[0]

    @contextmanager
    def turn(self, name: str) -> Iterator[SharedNote]:
        """Hold a note that no other partition holds meanwhile. What the block leaves in it is kept.

        Raises BusyError if the turn doesn't come within seconds.
        """
        with self._turn:
            yield (note := SharedNote(self._notes.get(name, b"")))
            self._notes[name] = note.value

    def pulse(self) -> Hashable:
        """Return something that changes soon after another partition has news, or comes or goes."""
        return None

    def home_of(self, device: str) -> int | None:
        """Return the partition of a device, or None if a cluster has not heard of it."""
        return 0

    def house(self, device: str) -> int:
        """Return the partition of a device, which a new one is given now, for good."""
        return 0

    def devices_of(self, partition: int) -> list[str]:
        """Return the devices of a partition that does not answer, which only a cluster can have."""
        return []

    def require(self, partition: int | None) -> None:
        """Have the request sent to that partition, unless it is this one or none."""
        if partition is not None and partition != self.own:
            raise ElsewhereError(partition)

    def host(self, device: str) -> None:
        """Let something of a device be stored here, or raise ElsewhereError if its home is another."""
        self.require(self.house(device))

    def require_home(self, device: str) -> None:
        """Have the request sent to a device's partition, if it has one."""
        self.require(self.home_of(device))

    def require_holder(self, question: SiteQuestion[bool]) -> None:
        """Have the request sent to the partition that says yes, if one does. This one is asked first."""
        if self.count == 1 or (self.own is not None and self.ask_one(self.own, question)):
            return
        answers = self.ask(question)
        self.require(next((one for one, holds in answers.replies.items() if holds), None))
        answers.whole()

    def site_id(self, local_id: int) -> int:
        """Return the id by which routes, pages and links know one of this partition's series or strikes."""
        return (self.own or 0) * IDS_PER_PARTITION + int(local_id)

    def local_id(self, site_id: int) -> int:
        """Undo `site_id`, or have the request sent to the partition whose id that is."""
        self.require(self.home_of_id(site_id))
        return site_id % IDS_PER_PARTITION

    def home_of_id(self, site_id: int) -> int:
        if not 0 <= (partition := site_id // IDS_PER_PARTITION) < self.count:
            raise NotFoundError(f"There is nothing with the id {site_id}.")
        return partition

    def _chosen(self, among: Iterable[int] | None) -> list[int]:
        return sorted(set(range(self.count) if among is None else among))
