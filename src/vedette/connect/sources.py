"""The keys of the settings for the sources that Vedette reads by itself, and their links."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, ClassVar

from vedette.connect.computer import Computer, ComputerSettings
from vedette.connect.heartbeat import Heartbeat, HeartbeatSettings, IsWatching
from vedette.connect.home_assistant import HomeAssistant, HomeAssistantSettings
from vedette.connect.home_assistant.stored import answer_home_assistant
from vedette.connect.hubs import HUBS
from vedette.connect.link import Link
from vedette.connect.modbus import Modbus, ModbusSettings
from vedette.connect.mqtt.announcer import OpenProblems, own_problems
from vedette.connect.mqtt.remote import BrokerSettings, RemoteBroker
from vedette.connect.poll import Poll, PollSettings
from vedette.connect.serial import Serial, SerialSettings
from vedette.connect.supervisor import Wanted
from vedette.core.errors import InputError
from vedette.core.names import check_distinct
from vedette.core.settings import Section
from vedette.engine.services import Services
from vedette.settings.feeds import Feed, fingerprint
from vedette.settings.site import SettingsPart, SiteSettings
from vedette.settings.ties import Thing, Tie, devices


class SourcesConfig(SettingsPart, frozen=True):
    in_cluster: ClassVar = "heartbeat", "broker", "modbus", "poll", "home_assistant"
    not_in_cluster: ClassVar = {
        "computer": "It measures one computer, and a source moves from worker to worker.",
        "serial": "A serial port is on one computer, and a source moves from worker to worker.",
    }

    heartbeat: tuple[HeartbeatSettings, ...] = ()
    broker: tuple[BrokerSettings, ...] = ()
    computer: tuple[ComputerSettings, ...] = ()
    serial: tuple[SerialSettings, ...] = ()
    modbus: tuple[ModbusSettings, ...] = ()
    poll: tuple[PollSettings, ...] = ()
    home_assistant: tuple[HomeAssistantSettings, ...] = ()

    @property
    def polled(self) -> list[PollSettings | ModbusSettings | SerialSettings]:
        """Return the sensors that Vedette asks for their readings."""
        return [*self.poll, *self.modbus, *(board for board in self.serial if board.request is not None)]

    def check(self, settings: SiteSettings) -> None:
        check_distinct((broker.label for broker in self.broker), "Two brokers have the same address.")
        homes = {(home.prefix, home.url.rstrip("/")) for home in self.home_assistant}
        if len(dict(homes)) < len(homes):
            raise InputError("Two Home Assistants would mix their entities. Give each a `prefix` of its own.")

    def ties(self, settings: SiteSettings) -> Iterable[Tie]:
        yield from (Tie(devices(sensor.device), runs=sensor) for sensor in self.polled)
        yield from (Tie([Thing("heartbeat", "")], runs=heartbeat) for heartbeat in self.heartbeat)
        yield from (Tie([HUBS], runs=hub) for hub in (*self.broker, *self.home_assistant))

    def beyond_cluster(self) -> Iterable[str]:
        for unit in self.modbus:
            if unit.host is None:
                yield f'The port of "{unit.device}" is on one computer. A cluster reads Modbus from a `host`.'

    def on_demand(self) -> Iterable[str]:
        return (sensor.device for sensor in self.polled if sensor.on_demand)

    @property
    def hubs(self) -> dict[str, str]:
        """Return the kind of each source that brings devices of its own, by its name as a sender."""
        brokers = {one.label: "broker" for one in self.broker}
        return brokers | {one.label: "home_assistant" for one in self.home_assistant}

    def feeds(self) -> Iterable[Feed]:
        yield from (Feed(one.label, mark="computer") for one in self.computer)
        yield from (Feed(one.device, mark=fingerprint([one.url, one.path])) for one in self.poll)
        for board in self.serial:  # A port says nothing about what is plugged into it.
            yield from (Feed(board.device, column) for column in {"", *board.columns})
        for unit in self.modbus:
            at = unit.host, unit.port, unit.unit_id
            marks = {one.metric: fingerprint([at, one.table, one.address, one.bit]) for one in unit.register}
            yield Feed(unit.device, mark=fingerprint(sorted(marks.values())))
            yield from (Feed(unit.device, metric, mark) for metric, mark in marks.items())

    def links(self, services: Services) -> Wanted:
        kinds: list[tuple[tuple[Section, ...], Callable[[Services, Any], Link]]] = [
            (self.broker, RemoteBroker),
            (self.computer, Computer),
            (self.serial, Serial),
            (self.modbus, Modbus),
            (self.poll, Poll),
            (self.home_assistant, HomeAssistant),
            (self.heartbeat, Heartbeat),
        ]
        return {entry: partial(link, services, entry) for entries, link in kinds for entry in entries}


def answer_links(services: Services) -> None:
    """Have this partition tell the links what they need to know of it, wherever they run."""
    partitions = services.store.partitions
    partitions.on(IsWatching, lambda _: services.is_watching)
    partitions.on(OpenProblems, lambda _: own_problems(services))
    answer_home_assistant(services)
