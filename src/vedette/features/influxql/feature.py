"""Builds the feature's parts, and joins them to the rest."""

from vedette.engine.services import Services
from vedette.features.base import Feature
from vedette.web.extension import Pages


class InfluxQLFeature(Feature):
    def __init__(self, services: Services) -> None:
        self._store = services.store

    def pages(self) -> Pages:
        from vedette.features.influxql import routes
        from vedette.features.influxql.measurements import Measurements

        return Pages([routes.router], provides=[Measurements(self._store)])
