"""Which topics a token may write to and read."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from vedette.core.access import Grant, Role, only_as
from vedette.formats.dialects import topic_device
from vedette.formats.dialects.message import ignore
from vedette.formats.dialects.registry import is_topic_of, route_of

HOME_ASSISTANT_STATUS = "homeassistant/status"

_ESPHOME_SEARCH, _ESPHOME_PING = "esphome/discover", "esphome/ping/"
_SHARED = ("v1/devices/me/", "v1/gateway/", "v2/")
_COMMAND_LEVELS = {"cmnd", "cmd", "command", "commands", "set", "get", "rpc", "request", "down"}


class Owner:
    """The token that an armed actuator's device uses.

    That is the device's own token, or else the first that both listens for its commands and reports.
    """

    def __init__(self, token: str, keep: Callable[[str], None]) -> None:
        """`token` is an id, or empty while none is known. `keep` stores each change."""
        self.token, self._keep = token, keep

    def set(self, token: str) -> None:
        if token != self.token:
            self.token = token
            self._keep(token)


class Reserved(NamedTuple):
    """Where a message would switch an armed actuator or speak for it, past its limits and interlocks."""

    commands: Mapping[str, Owner] = {}
    """The owner of each command topic."""
    devices: frozenset[str] = frozenset()
    """The armed actuators' devices, whose firmware takes commands on other topics too."""
    reports: Mapping[str, Sequence[tuple[str, Owner]]] = {}
    """By each topic of a state or a last will: a command topic and the owner of each actuator there."""

    def other_owner(self, topic: str, token: str) -> str | None:
        """Return the id of another token that alone may report on this topic, if there is one."""
        return next(
            (one.token for _, one in self.reports.get(topic, ()) if one.token not in ("", token)), None
        )

    def believes(
        self, caller: "MqttCaller", topic: str, listeners: Callable[[str], list["MqttCaller"]]
    ) -> bool:
        """Return whether a message counts as an actuator's own word, and learn its owner from it.

        `listeners` gives those who are connected and take the commands on a topic.
        """
        for command, owner in self.reports.get(topic, ()):
            if caller.grant.device:
                owner.set(caller.token)
            elif not owner.token:
                listening = listeners(command)
                if caller in listening and not any(one.grant.device for one in listening):
                    owner.set(caller.token)
            if caller.grant.role == Role.WRITER and owner.token != caller.token:
                return False
        return True

    def covers(self, topic: str, payload: bytes) -> bool:
        if not self.commands or _only_asks(topic, payload):
            return False
        return topic in self.commands or (is_command(topic) and topic_device(topic) in self.devices)


class MqttCaller(NamedTuple):
    token: str
    """The token's id."""
    grant: Grant

    def objection(self, topic: str, payload: bytes, reserved: Reserved) -> str | None:
        """Return why a message is turned away, or None if it is not."""
        if not self.grant.allows("write"):
            return f"a token with the role {self.grant.role} may not write"
        if topic.startswith("vedette/") and not self.grant.allows("administer"):
            return "topics under vedette/ are Vedette's own"
        if self.grant.device and is_command(topic) and not self.may_pass_on(topic):
            return only_as(self.grant.device)
        if self.grant.role == Role.WRITER and reserved.covers(topic, payload):
            return "it is a command to an armed actuator, which a writer's token may not switch"
        if self.grant.role == Role.WRITER and (owner := reserved.other_owner(topic, self.token)):
            return (
                f"only the token {owner} reports for this armed actuator. If its device has a new token, "
                "revoke that one, or disarm the actuator and arm it again"
            )
        return None

    def may_pass_on(self, topic: str) -> bool:
        """Return whether subscribers get a message. They know the sender only by the topic."""
        if not self.grant.device or is_topic_of(self.grant.device, topic):
            return True
        if topic == f"{_ESPHOME_SEARCH}/{self.grant.device}":
            return True
        return is_shared(topic) and not topic.startswith("v1/gateway/")

    def may_read(self, topic: str) -> bool:
        if self.grant.allows("view") or _is_roll_call(topic):
            return True
        if is_shared(topic) or not self.grant.allows("write"):
            return False
        return is_topic_of(self.grant.device, topic) if self.grant.device else is_command(topic)

    def may_subscribe(self, pattern: str) -> bool:
        """Firmware asks for more than it needs, so most wildcards pass. `may_read` judges each message."""
        if pattern == "#":
            return self.grant.allows("view")
        return "+" in pattern or "#" in pattern or is_shared(pattern) or self.may_read(pattern)


def is_shared(topic: str) -> bool:
    """Return whether a topic is the same for every device, as ThingsBoard's are."""
    return topic.startswith(_SHARED) and topic_device(topic) is None


def _is_roll_call(topic: str) -> bool:
    """Return whether a topic only asks devices to introduce themselves, so that any of them may listen."""
    return topic in (HOME_ASSISTANT_STATUS, _ESPHOME_SEARCH) or topic.startswith(_ESPHOME_PING)


def is_order(topic: str, payload: bytes) -> bool:
    """Return whether the message is a command that may change something."""
    return is_command(topic) and not _only_asks(topic, payload)


def _only_asks(topic: str, payload: bytes) -> bool:
    return topic.startswith("cmnd/") and not payload  # Tasmota sends itself one whenever it connects.


def is_command(topic: str) -> bool:
    """Return whether a topic has a command word and no readings: a device or metric may be `down` too."""
    return not _COMMAND_LEVELS.isdisjoint(topic.split("/")) and route_of(topic).read is ignore
