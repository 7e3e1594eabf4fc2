"""Finds the dialect of a message."""

from vedette.core.access import only_as
from vedette.core.batch import NO_TIME, Reject
from vedette.core.errors import InputError
from vedette.formats.dialects.collector import Collector
from vedette.formats.dialects.message import Message
from vedette.formats.dialects.payloads import loads


def topic_device(topic: str) -> str | None:
    levels = topic.split("/")
    return levels[1] if len(levels) > 1 and levels[0] not in ("v1", "v2", "vedette") else None


class Reader:
    def __init__(self, collector: Collector) -> None:
        self._collector = collector

    def read(self, message: Message) -> None:
        device = topic_device(message.topic) or message.device
        if message.retained or not device:
            return
        try:
            if message.device and device != message.device:
                raise InputError(only_as(message.device))
            metric = ".".join(message.topic.split("/")[2:]) if topic_device(message.topic) else ""
            self._collector.add(device, metric, loads(message.payload), NO_TIME, {})
        except InputError as error:
            self._collector.rejects.append(Reject(message.topic, str(error), "", device))
