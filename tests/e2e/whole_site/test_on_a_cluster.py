"""The same site as a cluster's partition, on real NATS and PostgreSQL. Each restart is a takeover."""

from contextlib import closing, contextmanager
from functools import partial

import pytest

from tests.e2e.whole_site.machine import WholeSite, explore
from tests.support.sites import Site
from vedette.cluster import leases
from vedette.cluster.partition import partition_application

pytestmark = pytest.mark.cluster


class InACluster(WholeSite):
    def __init__(self, engines):
        super().__init__()
        self._cluster = self.cleanup.enter_context(closing(engines.cluster(self.folder / "shared")))

    @contextmanager
    def opened(self, clock):
        token = leases.claim(self._cluster.common, "worker", 0)
        with self._cluster.store(0, token, clock) as store:
            site = Site(partition_application(store, clock, steady=clock))
            yield site
            site.runner.snapshot()


def test_a_whole_site_keeps_its_promises_on_a_cluster(engines):
    explore(from_seed=1, batches=1, steps=25, new_site=partial(InACluster, engines), shrinks=False)
