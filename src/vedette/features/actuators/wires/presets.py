"""The MQTT topics and payloads of an actuator: those of its firmware, or those in its settings."""

from collections import defaultdict
from collections.abc import Callable, Sequence

from paho.mqtt.client import topic_matches_sub

from vedette.connect.mqtt.access import Owner, Reserved
from vedette.connect.mqtt.remote import BrokerSettings
from vedette.core.errors import InputError
from vedette.core.names import check_known
from vedette.features.actuators.switching.positions import OFF, ON
from vedette.features.actuators.wires.firmware import PRESETS
from vedette.features.actuators.wires.settings import ActuatorSettings
from vedette.features.actuators.wires.topics import Message, Topics


def topics_of(actuator: ActuatorSettings) -> Topics:
    if actuator.preset:
        return PRESETS[actuator.preset](actuator.device or "", actuator.kind, actuator.channel)

    def command(position: int, seconds: int | None) -> Message:
        call = actuator.call_for(position)
        assert call.topic
        return call.topic, actuator.filled(call.payload, position, seconds)

    state, ask = actuator.state, actuator.ask
    if not (state and state.topic):
        return Topics(command)
    question = (ask.topic, ask.payload) if ask and ask.topic else None
    may_repeat = not (question or actuator.online)
    return Topics(command, (state.topic,), actuator.position_in, question, actuator.online, may_repeat)


def reserved_by(actuators: Sequence[ActuatorSettings], owner_of: Callable[[str], Owner]) -> Reserved:
    """Return what is kept from writers on the embedded broker. `owner_of` takes an actuator's name."""
    armed = [one for one in actuators if one.armed and one.is_mqtt and one.broker is None]
    commands: dict[str, Owner] = {}
    reports = defaultdict(list)
    for actuator in armed:
        topics, owner = topics_of(actuator), owner_of(actuator.name)
        own = {topics.command(end, None)[0]: owner for end in (ON, OFF)}
        commands |= own
        for topic in filter(None, (*topics.states, topics.presence)):
            reports[topic].append((next(iter(own)), owner))
    return Reserved(commands, frozenset(one.device for one in armed if one.device), dict(reports))


def check_brokers(actuators: Sequence[ActuatorSettings], brokers: Sequence[BrokerSettings]) -> None:
    by_name = {broker.label: broker for broker in brokers}
    interlocked = {name for actuator in actuators for name in actuator.interlock}
    for actuator in actuators:
        who = f'The actuator "{actuator.name}"'
        if (
            actuator.is_mqtt
            and not actuator.reads_back
            and (actuator.interlock or actuator.name in interlocked)
        ):
            raise InputError(
                f"{who} is interlocked, so it needs `state`: no broker knows that it has stopped."
            )
        if actuator.broker is None:
            continue
        check_known(who, "broker", actuator.broker, by_name)
        for topic in topics_of(actuator).states[:1]:
            if not any(topic_matches_sub(pattern, topic) for pattern in by_name[actuator.broker].topics):
                raise InputError(f'{who} reports on "{topic}". Add that to the `topics` of its broker.')
