"""The feature's keys in the settings, and how their forms are worded."""

from collections.abc import Iterable
from typing import ClassVar

from vedette.alerts.service import OWN_WATCHER
from vedette.core.alert import Alert
from vedette.core.extensions import extensions
from vedette.features.specialists.netflow import NetflowSettings
from vedette.features.specialists.settings import SpecialistSettings
from vedette.settings.feeds import Feed, fingerprint
from vedette.settings.site import ModelUser, SettingsPart, SiteSettings
from vedette.web.extension import NAMED_DEVICE, Wording


class SpecialistsConfig(SettingsPart, frozen=True):
    in_cluster: ClassVar = ("specialist",)
    not_in_cluster: ClassVar = {
        "netflow": "A router sends to one computer's address, and a source moves from worker to worker."
    }
    only_in_file: ClassVar = ("specialist",)

    specialist: tuple[SpecialistSettings, ...] = ()
    netflow: tuple[NetflowSettings, ...] = ()

    def rule_names(self) -> Iterable[str]:
        return (name for kind in extensions("specialists").values() for name in kind.rules)

    def feeds(self) -> Iterable[Feed]:
        return (Feed(one.device, mark=fingerprint([one.host, one.port])) for one in self.netflow)

    def model_users(self) -> Iterable[ModelUser]:
        return ((entry, "model") for entry in self.specialist)

    def grounds(self, settings: SiteSettings, alert: Alert) -> Iterable[object]:
        is_own = alert.finding.watcher == OWN_WATCHER
        return (one for one in self.specialist if not is_own and alert.source.matches(one.device))


FORMS = {
    "netflow": Wording(
        "NetFlow",
        "a NetFlow listener",
        "Take flow records from a router, to see when a host talks to new peers.",
        "device host port exporters",
        NAMED_DEVICE,
        topic="connections",
    ),
}
