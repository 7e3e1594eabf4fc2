"""Builds the feature's parts, and joins them to the rest."""

from functools import partial

from vedette.alerts.events import IsToldElsewhere
from vedette.connect.supervisor import Wanted
from vedette.engine.events import Scored, SettingsChanged
from vedette.engine.services import Services
from vedette.features.base import Feature
from vedette.features.cameras.feature import CamerasFeature
from vedette.features.forwarding.centre import Centre
from vedette.features.forwarding.config import FORMS, ForwardingConfig
from vedette.features.forwarding.forwarder import Forwarder
from vedette.features.forwarding.link import CentreLink
from vedette.features.forwarding.retired import retired_at_sites
from vedette.settings.site import SiteSettings
from vedette.web.extension import Pages, Tab
from vedette.web.pages.survey import RetiredElsewhere, Surveyor


class ForwardingFeature(Feature):
    config = ForwardingConfig
    needs = (CamerasFeature,)

    def __init__(self, services: Services, cameras: CamerasFeature) -> None:
        self._services, events = services, services.events
        self.centre = Centre(services, cameras.cameras)
        self.forwarder = Forwarder(services, cameras.cameras.scenes)
        events.on(Scored, lambda _: self.centre.review())
        events.on(RetiredElsewhere, lambda _: retired_at_sites(services.store.series, self.centre.members))
        events.on(SettingsChanged, lambda _: services.store.deferred.write(self._let_go_without_a_centre))
        events.on(
            IsToldElsewhere, lambda _: bool((receipt := self.forwarder.receipt) and receipt.has_channels)
        )

    @property
    def has_centre(self) -> bool:
        return bool(self._services.settings[ForwardingConfig].centre)

    def links(self, settings: SiteSettings) -> Wanted:
        entries = settings[ForwardingConfig].centre
        return {entry: partial(CentreLink, self._services, self.forwarder, entry) for entry in entries}

    def pages(self) -> Pages:
        from vedette.features.forwarding import page, routes

        services, surveyor = self._services, Surveyor(self._services)
        services.store.partitions.on(
            routes.ListSites, lambda _: routes.own_sites(services, self.centre, surveyor)
        )
        tab = Tab("/sites", "sites", "Sites", lambda: self.centre.members or self.has_centre)
        return Pages([routes.router, page.router], [self.centre, self.forwarder], tab, forms=FORMS)

    def _let_go_without_a_centre(self) -> None:
        if not self.has_centre:
            self.forwarder.let_go()
