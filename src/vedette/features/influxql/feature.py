"""Builds the feature's parts, and joins them to the rest."""

from functools import partial

from vedette.engine.services import Services
from vedette.features.base import Feature
from vedette.web.extension import Pages


class InfluxQLFeature(Feature):
    def __init__(self, services: Services) -> None:
        self._store = services.store

    def pages(self) -> Pages:
        from vedette.features.influxql import routes
        from vedette.features.influxql.measurements import Measurements

        measurements = Measurements(self._store)
        short_cuts = {"/query": partial(routes.query_at_once, measurements)}
        return Pages([routes.router], provides=[measurements], short_cuts=short_cuts)
