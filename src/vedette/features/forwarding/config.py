"""The feature's keys in the settings, and how their forms are worded."""

from typing import ClassVar

from vedette.core.errors import InputError
from vedette.features.forwarding.link import CentreSettings
from vedette.settings.site import SettingsPart, SiteSettings
from vedette.web.extension import Wording


class ForwardingConfig(SettingsPart, frozen=True):
    not_in_cluster: ClassVar = {
        "centre": "A site forwards from one journal, and a cluster has one for each partition."
    }

    centre: tuple[CentreSettings, ...] = ()

    def check(self, settings: SiteSettings) -> None:
        if len(self.centre) > 1:
            raise InputError("A site can forward to only one centre.")


FORMS = {
    "centre": Wording(
        "Centre",
        "a centre",
        "Forward readings, alerts and photos to another Vedette, which shows all your sites.",
        "url token summarise",
        {"url": "Address|Like https://centre.example:8080", "summarise": "Only summaries, every"},
        page="/sites",
        topic="connections",
    ),
}
