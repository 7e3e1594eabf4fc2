"""An owner does the same things on one machine and on a cluster, and gets the same alerts and messages."""

import re
import time
from contextlib import closing

import pytest

from tests.support.clusters import PATIENCE_S, Nodes
from tests.support.receivers import Webhook
from tests.support.servers import Server, eventually

pytestmark = pytest.mark.cluster

FREEZERS = [f"freezer-{number}" for number in (1, 2, 4, 5)]
_PASSING = re.compile(r"https?://\S+|\d+:\d\d(:\d\d)?|(?<=after ).*")
"""Links, times and durations differ from one run to the next."""


class Owner:
    def __init__(self, server, phone):
        self.server, self.phone = server, phone

    def call(self, method, path, **body):
        return self.server.http.request(method, path, json=body or None).raise_for_status()

    def report(self, device, value, unit="°C"):
        self.call(
            "POST", "/api/readings", device=device, metric="t", value=value, unit=unit, time=time.time()
        )
        self.server.settle()

    def hears(self, words):
        eventually(lambda: any(words in message["title"] for message in self.phone.messages), PATIENCE_S)

    def alert_of(self, device):
        return eventually(lambda: [one for one in self.alerts() if one["device"] == device], PATIENCE_S)[0]

    def alerts(self):
        return [one for one in self.server.get("/api/alerts") if one["rule"]]

    def goes_through_a_day(self):
        first, second, third, fourth = FREEZERS
        self.call("PATCH", "/api/site", timezone="Europe/Berlin")
        self.call("PUT", "/api/settings/series/all", watch=False)
        self.call("PUT", "/api/settings/notify/phone", url=f"json://{self.phone.address}", name="Phone")
        self.call("PUT", "/api/settings/rule/warm", name="Too warm", above=-12, clear_after="0s")
        for freezer in FREEZERS:
            self.report(freezer, -20)

        self.report(first, -5)
        self.hears(f"Too warm: {first}")
        self.call("POST", f"/api/alerts/{self.alert_of(first)['id']}/ack")
        self.report(first, -19)
        self.hears("All clear")

        self.call("PATCH", f"/api/devices/{second}", name="Dairy")
        self.report(second, 23, "°F")
        self.hears("Too warm: Dairy")

        pause = self.call("POST", "/api/pauses", device=third, **{"for": "1h"}).json()
        self.report(third, -4)
        self.alert_of(third)
        self.report(fourth, -3)
        self.hears(f"Too warm: {fourth}")
        self.call("DELETE", f"/api/pauses/{pause['id']}")
        self.hears(f"Too warm: {third}")

        self.call("DELETE", f"/api/devices/{fourth}")
        self.hears("Withdrawn")

        # A takeover may repeat the message that was under way.
        texts = (_PASSING.sub("", f"{one['title']}\n{one['message']}") for one in self.phone.messages)
        alerts = [(one["device"], one["state"], one["summary"]) for one in self.alerts()]
        return list(dict.fromkeys(texts)), sorted(alerts)


def test_the_same_day_gives_the_same_alerts_and_messages(engines, tmp_path):
    with Server(tmp_path / "data") as single, Webhook() as phone:
        expected_messages, expected_alerts = Owner(single, phone).goes_through_a_day()
    assert len(expected_messages) == 6
    with (
        closing(engines.cluster(tmp_path / "shared", partitions=3)) as cluster,
        Nodes(cluster.where) as nodes,
        Webhook() as phone,
    ):
        front, _ = nodes.start("front", "worker")
        front.settle()
        messages, alerts = Owner(front, phone).goes_through_a_day()
        assert messages == expected_messages
        assert alerts == expected_alerts
        assert len({cluster.homes.of(freezer) for freezer in FREEZERS}) > 1
