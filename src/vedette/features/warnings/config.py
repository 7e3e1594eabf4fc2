"""The feature's keys in the settings, and how their forms are worded."""

from collections.abc import Iterable
from typing import ClassVar

from vedette.core.alert import Alert
from vedette.learn.forecast.concerns import NearingLimit
from vedette.learn.forecast.settings import ForecastSettings
from vedette.settings.site import SettingsPart, SiteSettings
from vedette.web.extension import PATTERN_HINT, Wording


class WarningsConfig(SettingsPart, frozen=True):
    in_cluster: ClassVar = ("forecast",)

    forecast: tuple[ForecastSettings, ...] = ()

    def grounds(self, settings: SiteSettings, alert: Alert) -> Iterable[object]:
        rules = settings.detect.rules if alert.kind == NearingLimit.kind else ()
        return (rule for rule in rules if alert.source.matches(rule.device or "*"))


FORMS = {
    "forecast": Wording(
        "Early warnings",
        "an early warning",
        "For stocks, solar panels and batteries in volts. Those for rules' limits need nothing set.",
        "device metric empty delivery warn",
        {
            "device": f"Device|{PATTERN_HINT}",
            "metric": "Metric|Like feed. * stands for anything.",
            "empty": "Empty at",
            "delivery": "Delivery time",
            "warn": "Warn early|Choose no to have none for these series.",
        },
    ),
}
