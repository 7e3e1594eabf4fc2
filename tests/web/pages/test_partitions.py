"""The pages and reports of three partitions, against those of one machine with the same readings."""

import html
import re
from unittest.mock import Mock

import pytest

from tests.support.partitions import Partitioned
from tests.support.servers import eventually
from vedette.alerts import sending
from vedette.core.times import DAY, SECOND
from vedette.features.actuators.wires.settings import ActuatorSettings

pytestmark = pytest.mark.slow

SETTINGS = """
timezone = "UTC"
notify = [{ url = "json://hook.example", summary = "Mon 08:00", record = true, digest = "off" }]
device = [{ device = "freezer-*", place = "Kitchen" }, { device = "awaited", name = "Still in its box" }]
rule = [
    { name = "Too warm", device = "freezer-b", metric = "temperature", above = -12 },
    { name = "Too full", device = "tank-7", metric = "level", above = 3 },
    { name = "Mistyped", device = "nothing", metric = "level", above = 3 },
]
"""
RELAY = """
[[actuator]]
name = "fan"
max_run = "30m"
on.url = "http://relay.example/on"
off.url = "http://relay.example/off"
"""
FREEZERS = {"freezer-a": -20, "freezer-b": -5, "freezer-c": -18}
RECORD = {"place": "Kitchen", "start": "2024-10-03", "end": "2024-10-04"}
PAGES = [
    *("/", "/?page=2", "/?q=tank+1", "/?place=Kitchen", "/?show=alerts", "/incidents", "/incidents?q=full"),
    *("/places", "/places/plan?name=Kitchen", "/places/trends?name=Kitchen&span=24h", "/settings/devices"),
    *("/places/record?place=Kitchen", "/places/record.csv?place=Kitchen", "/places/records?month=2024-10"),
    *("/summary", "/actuators"),
]


def filled(path, count):
    site = Partitioned(path, SETTINGS, count)
    for step in range(3):
        for freezer, temperature in FREEZERS.items():
            site.read(freezer, temperature=temperature + step, power=100)
        site.wait(1)
        for number in range(27):
            site.read(f"tank-{number}", level=number)
        site.wait(60)
    return site


@pytest.fixture(scope="module")
def sent():
    notices = []
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sending, "send", lambda url, notice, *_: notices.append(notice))
        patch.setattr("vedette.alerts.stages.Stages.draw", lambda *_: None)
        patch.setattr("vedette.features.reports.pages.summary.PATIENCE_S", -1)
        patch.setattr("vedette.features.reports.mailing.PATIENCE_S", -1)
        yield notices


@pytest.fixture(scope="module")
def machine(tmp_path_factory, sent):
    with filled(tmp_path_factory.mktemp("machine"), 1) as site:
        yield site


@pytest.fixture(scope="module")
def shared_cluster(tmp_path_factory, sent):
    with filled(tmp_path_factory.mktemp("cluster"), 3) as site:
        yield site


@pytest.fixture
def cluster(shared_cluster):
    yield shared_cluster
    shared_cluster.down = set()


def words(site, address, partition=0):
    page = site.visit(partition).get(address).raise_for_status().text
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", page)).split())


@pytest.mark.parametrize("address", PAGES)
def test_a_page_reads_as_on_one_machine(machine, cluster, address):
    assert words(cluster, address, partition=2).split(" ") == words(machine, address).split(" ")


@pytest.mark.parametrize("address", [one for one in PAGES if ".csv" not in one])
def test_a_page_says_which_partition_it_lacks(cluster, address):
    cluster.down = {1}
    assert "No worker answers for partition 1." in words(cluster, address)


def test_only_the_devices_of_a_partition_that_is_down_are_unknown(cluster):
    cluster.down = {1}
    kitchen = words(cluster, "/?place=Kitchen")
    assert "30 devices, 10 of them unknown" in kitchen
    assert re.findall(r"(\S+) Unknown Its worker", kitchen) == ["freezer-b"]
    assert "Part of the site is unknown" in kitchen
    assert "1 unknown" in words(cluster, "/places")
    summary = cluster.visit().get("/api/summary").json()
    assert (summary["whole"], summary["quiet"], summary["title"][-9:]) == (False, False, "not whole")


def test_the_parts_of_one_incident_are_one_row_that_takes_one_answer(tmp_path, sent):
    settings = (
        'device = [{ device = "*", place = "Yard" }]\nrule = [{ name = "Full", metric = "level", above = 3 }]'
    )
    with Partitioned(tmp_path, settings, 3) as site:
        for tank in ("tank-a", "tank-b", "tank-c"):
            site.read(tank, level=5)
            site.wait(1)
        for address in ("/", "/incidents"):
            assert re.findall(r"Full: \S+|\d alerts", words(site, address)) == ["Full: tank-a", "3 alerts"]
        assert "1 problem, still open" in site.visit().get("/api/summary").json()["title"]
        [first] = site.sites[0].alerts.open_incidents()
        assert "Other devices in this incident Full: tank-b" in words(site, f"/incidents/{first.id}")
        site.visit().post(f"/api/incidents/{first.id}/ack").raise_for_status()
        site.wait(1)
        assert [one.state for part in site.sites for one in part.alerts.open_incidents()] == [
            "acknowledged"
        ] * 3


def test_an_actuator_of_another_partition_is_on_the_page(tmp_path):
    with Partitioned(tmp_path, RELAY, 2) as site:
        site.sites[1].actuators.connect(Mock(), ActuatorSettings, site.config.actuator)
        site.sites[1].actuators.step()
        assert re.search("fan Not armed .* Longest time on 30 minutes", words(site, "/actuators"))
        eventually(lambda: "Actuators" in words(site, "/incidents"))


def test_a_record_is_signed_only_whole(cluster):
    cluster.down = {1}
    assert cluster.visit().post("/api/signoffs", json=RECORD).status_code == 503
    assert cluster.visit().get("/places/record.csv", params=RECORD).status_code == 503
    cluster.down = set()
    cluster.visit(2).post("/api/signoffs", json=RECORD).raise_for_status()
    address = "/places/record?place=Kitchen&start=2024-10-03&end=2024-10-04"
    assert words(cluster, address).count("Checked and signed by Ada") == 1
    assert "have changed since" not in words(cluster, address)
    cluster.down = {1}
    assert "Checked and signed" not in words(cluster, address)


def test_reports_go_once_and_wait_a_while_for_a_missing_partition(tmp_path, sent):
    with filled(tmp_path, 3) as site:

        def reports_after(seconds):
            sent.clear()
            site.wait(seconds)
            site.wait(1)
            return [notice for notice in sent if notice.is_report]

        [summary] = reports_after(4 * DAY // SECOND)
        assert "of 30 devices" in summary.body
        site.down = {1}
        assert reports_after(25 * DAY // SECOND) == []
        summary, record = reports_after(16 * 60)
        assert "not whole" in summary.title
        assert record.title == "Record of October 2024, not whole"
        assert "It is not whole" in record.document.text
