"""What a worker reads, works out or is forwarded is whole in the hands of the next."""

import random
from contextlib import closing, contextmanager

import numpy as np
import pytest

from tests.support.clusters import patiently
from tests.support.sites import Site
from vedette.cluster import leases, messages, virtual
from vedette.cluster.partition import partition_application
from vedette.core.batch import Batch, Parsed, State
from vedette.core.errors import BusyError, LimitError
from vedette.core.records import Readings, Tick
from vedette.core.series import Series
from vedette.core.series_index import SeriesIndex
from vedette.core.times import DAY, MINUTE, SECOND
from vedette.features.forwarding.parcel import VERSION, PackedReadings, Parcel
from vedette.formats.parquet import Selection
from vedette.store import journal
from vedette.store.catalog import latest_states

pytestmark = pytest.mark.cluster

VIRTUAL = 'virtual = [{ device = "boiler", metric = "twice", formula = "2 * flow" }]'
POLL = 'poll = [{{ device = "{}", url = "http://meter.example/" }}]'
FLOW = Series("boiler", "flow")
LONG = "".join(map(chr, random.Random(1).choices(range(0x20000, 0x2A000), k=500)))


class Plant:
    """One partition, on a clock of the test's. Its workers do only as told, and end unannounced."""

    def __init__(self, cluster):
        self.cluster, self.now_ns = cluster, 20_000 * DAY

    @contextmanager
    def watched(self):
        self.now_ns += SECOND
        token, clock = leases.claim(self.cluster.common, "worker", 0), lambda: self.now_ns
        with self.cluster.store(0, token, clock) as self.store:
            self.site = Site(partition_application(self.store, clock, steady=clock))
            self.follower = virtual.VirtualFollower(self.site.application.services)
            self.site.configure(self.cluster.settings().config)
            yield

    def apply(self, settings):
        self.cluster.shared_settings.apply(settings.encode())

    def send(self, series, values):
        """One a minute, as a front end does."""
        for value in values:
            self.now_ns += MINUTE
            readings = Readings(Batch.of([series], [self.now_ns], [value]), (), self.now_ns)
            bodies = messages.carrying(readings, self.now_ns)
            patiently(lambda: self.cluster.streams.publish({0: bodies}), BusyError)  # noqa: B023

    def score(self):
        self.store.journal.append(Tick(at_ns=self.now_ns)).result()
        while self.site.watch():
            pass

    def save_and_trim(self):
        self.score()
        self.store.archiver.archive(self.now_ns)
        self.site.runner.snapshot()

    def derive(self, steps=1):
        """The watchers get a turn after each step."""
        self.score()
        for _ in range(steps):
            self.follower.step()
            self.score()

    def forward(self, series, value, states=()):
        self.now_ns += MINUTE
        readings = PackedReadings.of(Batch.of([0], [self.now_ns], [value]), SeriesIndex([series]))
        parcel = Parcel(version=VERSION, folder="north", after=0, readings=readings, states=list(states))
        assert self.site.centre.take("north", parcel).taken

    def stored(self, device, metric):
        ids = np.array([self.store.series.find(Series(device, metric))], np.int32)
        return [value for batch in self.store.history.view.read(Selection(ids)) for value in batch.values]


@pytest.fixture
def plant(engines, tmp_path):
    with closing(engines.cluster(tmp_path / "shared")) as cluster:
        yield Plant(cluster)


def test_a_virtual_sensor_holds_the_stream_from_its_first_moment_to_its_last(plant):
    plant.apply(VIRTUAL)
    with plant.watched():
        plant.send(flow := plant.store.series.add(FLOW), [1, 2, 3])
        plant.save_and_trim()
    with plant.watched():
        plant.derive()
        assert plant.stored("boiler", "twice") == [2, 4, 6]
    plant.apply("# None is left.")
    with plant.watched():
        plant.send(flow, [4, 5, 6])
        plant.save_and_trim()
        assert plant.store.journal.readings_after(0) == 0


def test_a_virtual_sensor_is_not_silent_while_it_catches_up(plant, monkeypatch):
    plant.apply(VIRTUAL)
    with plant.watched():
        flow = plant.store.series.add(FLOW)
        for value in range(8):
            plant.send(flow, [value])
            plant.derive()
    plant.send(flow, range(8, 30))
    monkeypatch.setattr(journal, "READINGS_AT_ONCE", 1000)
    with plant.watched():
        plant.derive(steps=10)
        assert plant.stored("boiler", "twice") == [2 * value for value in range(30)]
        assert [alert.kind for alert in plant.store.alerts.newest()] == []


def test_a_source_that_is_renamed_keeps_its_history(plant):
    plant.apply(POLL.format("meter"))
    with plant.watched():
        plant.send(plant.store.series.add(Series("meter", "count")), [1, 2])
        plant.score()
        plant.apply(POLL.format("main meter"))
        plant.site.configure(plant.cluster.settings().config)
    with plant.watched():
        assert plant.stored("main meter", "count") == [1, 2]
        assert [series.device for _, series in plant.store.series.live() if series.metric == "count"] == [
            "main meter"
        ]


def test_a_unit_that_a_site_gives_later_outlives_the_worker(plant):
    with plant.watched():
        plant.forward(Series("fridge", "t"), 3)
        plant.forward(Series("fridge", "t", unit="°C"), 4)
    with plant.watched():
        plant.forward(Series("fridge", "t", unit="°F"), 41)
        assert plant.stored("fridge@north", "t") == [3, 4, 5]


def test_a_state_that_postgres_cannot_index_stops_neither_the_partition_nor_its_site(plant):
    states = [State(LONG, LONG[::-1], plant.now_ns, "on"), State("fridge", "mode", plant.now_ns, "auto")]
    with plant.watched():
        with pytest.raises(LimitError, match="too long for a cluster"):
            plant.site.intake.submit(Parsed(Batch.empty(), states[:1]), "poll").result()
        plant.forward(Series("fridge", "t"), 3, states)
    with plant.watched():
        assert plant.stored("fridge@north", "t") == [3]
        assert [state.text for state in latest_states(plant.store.database)] == ["auto"]
