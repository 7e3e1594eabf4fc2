"""The one list of features."""

from collections.abc import Sequence

from vedette.connect.sources import SourcesConfig
from vedette.features.actuators.feature import ActuatorsFeature
from vedette.features.base import Feature
from vedette.features.cameras.feature import CamerasFeature
from vedette.features.causes.feature import CausesFeature
from vedette.features.departures.feature import DeparturesFeature
from vedette.features.drills.feature import DrillsFeature
from vedette.features.fire.feature import FireFeature
from vedette.features.forwarding.feature import ForwardingFeature
from vedette.features.influxql.feature import InfluxQLFeature
from vedette.features.investigation.feature import InvestigationFeature
from vedette.features.offsite.feature import OffsiteFeature
from vedette.features.reports.feature import ReportsFeature
from vedette.features.robots.feature import RobotsFeature
from vedette.features.specialists.feature import SpecialistsFeature
from vedette.features.warnings.feature import WarningsFeature
from vedette.settings.parts import joined
from vedette.settings.site import SiteSettings

FEATURES: tuple[type[Feature], ...] = (
    DeparturesFeature,
    ReportsFeature,
    CamerasFeature,
    ActuatorsFeature,
    RobotsFeature,
    ForwardingFeature,
    SpecialistsFeature,
    FireFeature,
    DrillsFeature,
    CausesFeature,
    WarningsFeature,
    InvestigationFeature,
    InfluxQLFeature,
    OffsiteFeature,
)
"""Each stands after those that it needs. Their tabs and panels come in this order too."""


def settings_shape(features: Sequence[type[Feature]] = FEATURES) -> type[SiteSettings]:
    """Return the class of the settings of a site with these features."""
    return joined(SiteSettings, SourcesConfig, *dict.fromkeys(feature.config for feature in features))


def packages_of(features: Sequence[type[Feature]] = FEATURES) -> list[str]:
    return [feature.__module__.rpartition(".")[0] for feature in features]
