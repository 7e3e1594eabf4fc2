"""The feature's keys in the settings, and how their forms are worded."""

from typing import ClassVar

from vedette.core.names import check_known
from vedette.features.drills.scenarios import Scenario, scenarios
from vedette.settings.site import SettingsPart, SiteSettings
from vedette.web.extension import Wording


class DrillsConfig(SettingsPart, frozen=True):
    in_cluster: ClassVar = ("drill",)

    drill: tuple[Scenario, ...] = ()

    def check(self, settings: SiteSettings) -> None:
        scenarios(self.drill)
        for drill in self.drill:
            if drill.rule:
                check_known(f'The drill "{drill.name}"', "rule", drill.rule, settings.rule_names)


FORMS = {
    "drill": Wording(
        "Drills",
        "a drill",
        "Scenarios of your own to rehearse, besides the ready-made ones.",
        "name summary rule steps",
        topic="notifications",
    ),
}
