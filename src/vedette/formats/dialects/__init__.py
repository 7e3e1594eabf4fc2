"""Understands what devices send, each in its own dialect, with no set-up."""

from vedette.formats.dialects.collector import Collector
from vedette.formats.dialects.message import Message
from vedette.formats.dialects.payloads import loads
from vedette.formats.dialects.registry import read, topic_device

__all__ = ["Collector", "Message", "loads", "read", "topic_device"]
