"""The same seeded steps get the same answers from the embedded broker as from Mosquitto.

No client's subscriptions overlap, since the standard leaves open how many copies it then gets.
"""

import random

import pytest

from tests.support.mqtt import Mosquitto
from tests.support.mqtt_steps import Stepper
from tests.support.servers import ADMIN

pytestmark = pytest.mark.peers

STEPS = 150
TOPICS = ["a", "a/x", "a/y", "a/x/z", "b", "b/", "b/x", "c/x", "/x"]
FILTERS = [["a/#", "b/+", "c/x"], ["+/x", "a", "a/+/z"], ["#"], ["+", "+/+"]]
PROPERTIES = {
    "PayloadFormatIndicator": 1,
    "ContentType": "text/plain",
    "ResponseTopic": "answers",
    "CorrelationData": b"\0\1",
    "UserProperty": [("b", "1"), ("a", "2"), ("b", "1")],
    "MessageExpiryInterval": 1000,
}


class Play:
    """Four clients, of which the first speaks MQTT 3.1.1, that act by chance under a topic of their own."""

    def __init__(self, port, seed):
        self._port, self._random, self._root = port, random.Random(seed), f"cmnd/play-{seed}"
        self._clients, self._aliases = {}, {}
        self._conductor = Stepper(port, ADMIN)

    def steps(self):
        """Yields what was done, its answer, and what each client heard because of it."""
        acts = [self._publish] * 6 + [self._subscribe] * 3 + [self._unsubscribe, self._leave]
        for step in range(STEPS):
            who = self._random.randrange(len(FILTERS))
            act = self._random.choice(acts) if who in self._clients else self._connect
            yield step, who, act.__name__, act(who), self._heard()
        for client in (*self._clients.values(), self._conductor):
            client.leave()

    def _connect(self, who):
        chance = self._random
        will = (self._topic(), "gone", self._properties()) if chance.random() < 0.5 else None
        options = {"clean": chance.random() < 0.3, "SessionExpiryInterval": chance.choice([0, 900, 900])}
        client = Stepper(self._port, ADMIN, f"{self._root}-{who}", 5 if who else 4, will=will, **options)
        self._clients[who], self._aliases[who] = client, set()
        client.subscribe(f"{self._root}-mark/{who}")
        return options, client.code, client.resumed

    def _leave(self, who):
        client, how = self._clients.pop(who), self._random.choice(["word", "silence", "will", "for good"])
        if how == "silence":
            client.break_off()
        else:
            client.leave(4 * (how == "will"), **({"SessionExpiryInterval": 0} if how == "for good" else {}))
        return how

    def _subscribe(self, who):
        chance = self._random
        pattern, options = chance.choice(FILTERS[who]), chance.randrange(3)
        if who:
            options |= chance.randrange(4) << 2 | chance.randrange(3) << 4
        # Mosquitto 2.0 keeps a subscription's first wish about its own messages and the retain flag.
        answer = self._clients[who].unsubscribe(f"{self._root}/{pattern}")
        label = {"SubscriptionIdentifier": chance.randrange(1, 99_999)} if chance.random() < 0.5 else {}
        granted = [self._clients[who].subscribe(f"{self._root}/{pattern}", options, **label)]
        if chance.random() < 0.3:
            granted.append(self._clients[who].subscribe(f"{self._root}/{pattern}", options, **label))
        return pattern, options, answer, granted

    def _unsubscribe(self, who):
        return self._clients[who].unsubscribe(f"{self._root}/{self._random.choice(FILTERS[who])}")

    def _publish(self, who):
        chance, topic, properties = self._random, self._topic(), self._properties()
        if who and chance.random() < 0.3:
            alias = properties["TopicAlias"] = chance.randint(1, 2)
            topic = "" if alias in self._aliases[who] and chance.random() < 0.6 else topic
            self._aliases[who].add(alias)
        message = topic, b"%d" % chance.randrange(99) * chance.choice([0, 1, 1, 90]), chance.randrange(3)
        retain = chance.random() < 0.4
        return message, retain, self._clients[who].publish(*message, retain, **properties)

    def _topic(self):
        return f"{self._root}/{self._random.choice(TOPICS)}"

    def _properties(self):
        return {name: value for name, value in PROPERTIES.items() if self._random.random() < 0.3}

    def _heard(self):
        heard = {}
        for who, client in self._clients.items():
            self._conductor.publish(mark := f"{self._root}-mark/{who}", b"")
            heard[who] = []
            while (one := client.hear()).topic != mark:
                expires = one.properties.pop("MessageExpiryInterval", 0) > 900
                heard[who].append((*one[:4], expires, sorted(one.properties.items())))
            heard[who].sort(key=lambda message: message[0])  # Order is promised only within a topic.
            client.ping()
        return heard


@pytest.fixture(scope="module")
def mosquitto(tmp_path_factory):
    settings = "allow_anonymous true", "max_inflight_messages 0", "set_tcp_nodelay true"
    with Mosquitto(tmp_path_factory.mktemp("mosquitto"), *settings) as running:
        yield running


@pytest.mark.parametrize("seed", range(6))
def test_both_brokers_answer_and_deliver_alike(server, mosquitto, seed):
    delivered = 0
    for ours, theirs in zip(
        *(Play(port, seed).steps() for port in (server.mqtt_port, mosquitto.port)), strict=True
    ):
        assert ours == theirs
        delivered += sum(map(len, ours[-1].values()))
    assert delivered > 30
