"""What people see and are sent, on a real cluster."""

import time
from contextlib import closing, contextmanager

import pytest
import sqlalchemy as sa

from tests.support.clusters import PATIENCE_S, Nodes
from tests.support.receivers import Webhook
from tests.support.servers import ADMIN, eventually
from vedette.cluster import tables

pytestmark = pytest.mark.cluster

SETTINGS = """
timezone = "UTC"
notify = [{{ url = "json://{hook}" }}]
device = [{{ device = "freezer-*", place = "Kitchen" }}]
rule = [{{ name = "Too warm", metric = "temperature", above = -12 }}]
"""
FREEZERS = ["freezer-a", "freezer-b"]


@pytest.fixture(scope="module")
def site(engines, tmp_path_factory):
    """Two partitions with a worker and a freezer each."""
    with Webhook() as hook:
        shared = tmp_path_factory.mktemp("pages") / "shared"
        cluster = engines.cluster(shared, SETTINGS.format(hook=hook.address), partitions=2)
        with closing(cluster), Nodes(cluster.where) as nodes:
            with cluster.common.write() as connection:
                homes = [{"device": device, "partition": number} for number, device in enumerate(FREEZERS)]
                connection.execute(sa.insert(tables.homes), homes)
            front, *workers = nodes.start("front", "worker", "worker")
            front.settle()
            report(front, -18)
            yield cluster, front, workers, hook


def report(front, value):
    readings = [
        {"device": device, "metric": "temperature", "value": value, "time": time.time()}
        for device in FREEZERS
    ]
    front.http.post("/api/readings", json=readings).raise_for_status()
    front.settle()


def test_a_place_is_told_of_and_one_answer_does_for_it(site):
    _, front, workers, hook = site
    hook.is_down = True  # Until both partitions have something to say.
    report(front, -5)
    eventually(lambda: len(front.get("/api/incidents")) == 2, PATIENCE_S)
    hook.is_down = False
    eventually(lambda: "Freezer-b" in (said := str(hook.messages)) and "Freezer-a" in said, PATIENCE_S)
    front.http.post(f"/api/incidents/{front.get('/api/incidents')[0]['id']}/ack").raise_for_status()

    def was_too_busy():
        return any(words in worker.log for worker in workers for words in ("may be doubled", "was lost"))

    eventually(
        lambda: was_too_busy() or all(one["acknowledged"] for one in front.get("/api/incidents")), PATIENCE_S
    )
    assert was_too_busy() or [one["title"][-17:] for one in hook.messages] == ["and 1 more device"]
    report(front, -18)
    eventually(lambda: all(one["ended"] for one in front.get("/api/incidents")), PATIENCE_S)


def test_a_killed_worker_greys_out_its_own_devices_until_another_takes_over(site, browser):
    cluster, front, workers, _ = site
    headers = {"Authorization": f"Bearer {ADMIN}"}
    with browser.new_context(base_url=front.url, extra_http_headers=headers) as context:
        context.set_default_timeout(PATIENCE_S * 1000)
        page = context.new_page()
        page.goto("/")
        cards = [page.locator(".device", has_text=device) for device in FREEZERS]
        for card in cards:
            card.locator(".gauge").wait_for()

        owners = eventually(
            lambda: None not in (now := front.workers()) and len(set(now)) == 2 and now, PATIENCE_S
        )
        with unclaimable(cluster, 1):
            next(worker for worker in workers if worker.name == owners[1]).kill()
            page.locator(".device.unknown", has_text="freezer-b").wait_for()
            cards[0].locator(".gauge").wait_for()
            page.get_by_text("No worker answers for partition 1.").wait_for()
            assert page.locator("#status.good").count() == 0

        cards[1].locator(".gauge").wait_for()
        page.get_by_text("No worker answers").wait_for(state="detached")


@contextmanager
def unclaimable(cluster, partition):
    """Keeps the other worker from taking over, which it would do too soon for a busy browser."""
    with cluster.common.write() as connection:
        connection.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = 0")
        connection.execute(sa.select(tables.leases).filter_by(partition=partition).with_for_update(read=True))
        yield
