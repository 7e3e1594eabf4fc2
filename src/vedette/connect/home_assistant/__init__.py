"""Home Assistant as a source of readings."""

from vedette.connect.home_assistant.link import HomeAssistant
from vedette.connect.home_assistant.settings import HomeAssistantSettings

__all__ = ["HomeAssistant", "HomeAssistantSettings"]
