"""How the site's links and channels are doing. The settings have to open while a partition is down, too."""

from hashlib import sha256
from typing import NamedTuple

import msgspec

from vedette.core.links import Links
from vedette.core.partitions import PAGE_PATIENCE_S, SiteQuestion
from vedette.engine.services import Services
from vedette.settings.feeds import in_full


class LinkState(NamedTuple):
    made_by: bytes
    """The mark of its entry in the settings."""
    name: str
    trouble: str | None


class ChannelState(NamedTuple):
    key: str
    waiting: int
    trouble: str
    is_tested: bool


class HowDoesItStand(SiteQuestion[tuple[list[LinkState], list[ChannelState]]], frozen=True):
    patience_s = PAGE_PATIENCE_S


class WhichIdIsNext(SiteQuestion[int], frozen=True):
    patience_s = PAGE_PATIENCE_S


def answer_questions(services: Services, links: Links) -> None:
    def channel(key: str) -> ChannelState:
        delivery, waiting = services.delivery, services.store.outbox.waiting(key)
        return ChannelState(key, len(waiting), delivery.health[key].cause, key in delivery.tested)

    def own(_: HowDoesItStand) -> tuple[list[LinkState], list[ChannelState]]:
        states = [LinkState(_mark(entry), *state) for entry, state in links.by_settings().items()]
        return states, [channel(one.key) for one in services.settings.channels]

    partitions = services.store.partitions
    partitions.on(HowDoesItStand, own)
    partitions.on(WhichIdIsNext, lambda _: partitions.site_id(len(services.store.series)))


def next_ids(services: Services) -> list[int]:
    """Return the id that each partition's next new series will have."""
    return list(services.store.partitions.ask(WhichIdIsNext()).replies.values())


class Standing:
    def __init__(self, services: Services) -> None:
        self.answers = services.store.partitions.ask(HowDoesItStand())
        self.links = [link for links, _ in self.answers.replies.values() for link in links]

    def links_of(self, *entries: object) -> list[tuple[str, str | None]]:
        """Return the name and trouble of these entries' links, each once."""
        marks = set(map(_mark, entries))
        return [state[1:] for state in dict.fromkeys(self.links) if state.made_by in marks]

    def channel(self, key: str) -> ChannelState:
        own = [one for _, channels in self.answers.replies.values() for one in channels if one.key == key]
        trouble = next((one.trouble for one in own if one.trouble), "")
        return ChannelState(key, sum(one.waiting for one in own), trouble, any(one.is_tested for one in own))


def _mark(entry: object) -> bytes:
    return sha256(msgspec.msgpack.encode([type(entry).__name__, entry], enc_hook=in_full)).digest()
