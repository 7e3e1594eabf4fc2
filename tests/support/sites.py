"""A whole site in the test's own process, with its parts within easy reach."""

import time
from contextlib import contextmanager

from vedette.app.application import open_application
from vedette.app.features import settings_shape
from vedette.core.timebase import Timebase
from vedette.features.actuators.feature import ActuatorsFeature
from vedette.features.cameras.feature import CamerasFeature
from vedette.features.causes.feature import CausesFeature
from vedette.features.departures.feature import DeparturesFeature
from vedette.features.drills.feature import DrillsFeature
from vedette.features.forwarding.feature import ForwardingFeature
from vedette.features.investigation.feature import InvestigationFeature
from vedette.features.offsite.feature import OffsiteFeature
from vedette.features.reports.feature import ReportsFeature
from vedette.features.robots.feature import RobotsFeature
from vedette.features.specialists.feature import SpecialistsFeature
from vedette.settings.file import load_settings

SiteSettings = settings_shape()
PARTS = {
    ActuatorsFeature: ("actuators", "responses", "controllers"),
    CamerasFeature: ("cameras", "album"),
    CausesFeature: ("names", "namer", "outlook"),
    DeparturesFeature: ("roster",),
    DrillsFeature: ("drills",),
    ForwardingFeature: ("centre", "forwarder"),
    InvestigationFeature: ("investigator",),
    OffsiteFeature: ("offsite",),
    ReportsFeature: ("plans", "summaries", "mailing"),
    RobotsFeature: ("fleet",),
    SpecialistsFeature: ("specialists",),
}


class Site:
    """It has the services' attributes, and the features' parts that are named above."""

    def __init__(self, application):
        self.application, self.running = application, application.working
        for feature, names in PARTS.items():
            vars(self).update({name: getattr(application[feature], name) for name in names})

    def __getattr__(self, name):
        return getattr(self.application.services, name)


@contextmanager
def open_site(folder, clock=time.time_ns, **other_clocks):
    """`other_clocks` are the `steady` and `uptime` of a Timebase."""
    with open_application(folder, Timebase(clock, **other_clocks)) as application:
        yield Site(application)


def load_config(path):
    return load_settings(path, SiteSettings)
