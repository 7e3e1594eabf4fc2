"""Which topics a token may write to and read."""

from typing import NamedTuple

from vedette.core.access import Grant, Role, only_as
from vedette.formats.dialects import topic_device
from vedette.formats.dialects.message import ignore
from vedette.formats.dialects.registry import route_of

HOME_ASSISTANT_STATUS = "homeassistant/status"

_SHARED = ("v1/devices/me/", "v1/gateway/", "v2/")
_COMMAND_LEVELS = {"cmnd", "cmd", "command", "commands", "set", "get", "rpc", "request", "down"}


class Reserved(NamedTuple):
    """Where a message would switch an armed actuator, past its limits, its interlocks and the log."""

    topics: frozenset[str] = frozenset()
    devices: frozenset[str] = frozenset()
    """Their firmware takes commands on other topics too."""

    def covers(self, topic: str, payload: bytes) -> bool:
        if not self.topics or (topic.startswith("cmnd/") and not payload):
            return False  # Tasmota sends itself an empty command whenever it connects.
        return topic in self.topics or (is_command(topic) and topic_device(topic) in self.devices)


class Caller(NamedTuple):
    token: str
    """Its id."""
    grant: Grant

    def objection(self, topic: str, payload: bytes, reserved: Reserved) -> str | None:
        """Why a message is turned away, if it is."""
        if not self.grant.allows("write"):
            return f"a token with the role {self.grant.role} may not write"
        if topic.startswith("vedette/") and not self.grant.allows("administer"):
            return "topics under vedette/ are Vedette's own"
        if self.grant.device and is_command(topic) and not self.may_pass_on(topic):
            return only_as(self.grant.device)
        if self.grant.role == Role.WRITER and reserved.covers(topic, payload):
            return "it is a command to an armed actuator, which a writer's token may not switch"
        return None

    def may_pass_on(self, topic: str) -> bool:
        """Whether subscribers get it. They know the sender only by the topic."""
        if not self.grant.device or topic_device(topic) == self.grant.device:
            return True
        return is_shared(topic) and not topic.startswith("v1/gateway/")

    def may_read(self, topic: str) -> bool:
        if self.grant.allows("view") or topic == HOME_ASSISTANT_STATUS:
            return True
        if is_shared(topic) or not self.grant.allows("write"):
            return False
        return topic_device(topic) == self.grant.device if self.grant.device else is_command(topic)

    def may_subscribe(self, pattern: str) -> bool:
        """Firmware asks for more than it needs, so most wildcards pass. `may_read` judges each message."""
        if pattern == "#":
            return self.grant.allows("view")
        return "+" in pattern or "#" in pattern or is_shared(pattern) or self.may_read(pattern)


def is_shared(topic: str) -> bool:
    """ThingsBoard's topics are the same for every device."""
    return topic.startswith(_SHARED) and topic_device(topic) is None


def is_command(topic: str) -> bool:
    """A device or a metric may be called `down` too, so the topic must also be one that holds no readings."""
    return not _COMMAND_LEVELS.isdisjoint(topic.split("/")) and route_of(topic).read is ignore
