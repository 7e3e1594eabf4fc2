"""What a feature declares."""

from collections.abc import Iterable
from contextlib import AbstractAsyncContextManager, nullcontext
from typing import ClassVar, NamedTuple

from vedette.connect.mqtt.carriers import OwnBroker
from vedette.connect.supervisor import Supervisor, Wanted
from vedette.core.worker import Work
from vedette.engine.services import Services
from vedette.settings.site import SettingsPart, SiteSettings
from vedette.web.extension import Pages


class Connections(NamedTuple):
    links: Supervisor
    broker: OwnBroker | None
    """The embedded broker, if it is listening."""


class Departed(NamedTuple):
    """A device's source or last token was taken away. Its history stays, but nothing more is expected."""

    device: str


class Feature:
    """Its constructor builds its parts and subscribes them to events. Nothing runs until it is asked to."""

    config: ClassVar[type[SettingsPart]] = SettingsPart
    needs: ClassVar[tuple[type["Feature"], ...]] = ()
    """The features that it is handed after the services. They stand before it in the list."""

    def __init__(self, services: Services, *needed: "Feature") -> None:
        raise NotImplementedError

    def workers(self) -> Iterable[Work]:
        return ()

    def links(self, settings: SiteSettings) -> Wanted:
        return {}

    def serving(self, connections: Connections) -> AbstractAsyncContextManager[None]:
        """Return work that needs the event loop. The links and the broker outlast it."""
        return nullcontext()

    def pages(self) -> Pages:
        """Return the feature's pages. Import routes here, since most commands need no web framework."""
        return Pages()

    def close(self) -> None:
        """Save what is left, while the journal is still open."""
