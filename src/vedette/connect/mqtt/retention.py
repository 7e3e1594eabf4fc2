"""The messages that the embedded broker retains."""

import re

from paho.mqtt.matcher import MQTTMatcher

from vedette.connect.mqtt.keeper import Keeper, Part
from vedette.connect.mqtt.publications import Publication

MAX_RETAINED = 50_000
MAX_RETAINED_BYTES = 64 << 20


class Retention:
    """What clients have sent is stored. Vedette's own messages are not, as it sends them at each start."""

    def __init__(self, keeper: Keeper) -> None:
        self._keeper = keeper
        self._by_topic: dict[str, Publication] = {}
        self._second_hand: set[str] = set()
        """The topics whose messages are from before a restart, or from another front end."""
        self._bytes = 0

    def restore(self, publication: Publication) -> None:
        self._add(publication)
        self._second_hand.add(publication.topic)

    def put(self, publication: Publication, is_first_hand: bool = True) -> bool:
        """Retain a message, or clear its topic if it is empty. Say whether there was room."""
        topic = publication.topic
        if is_first_hand or not publication.payload:
            self._second_hand.discard(topic)
        else:
            self._second_hand.add(topic)
        if self._by_topic.get(topic) == publication:
            return True
        self._clear(topic)
        if not publication.payload:
            return True
        if publication.sender:
            if len(self._by_topic) >= MAX_RETAINED or self._bytes + publication.size > MAX_RETAINED_BYTES:
                return False
            self._keeper.put((Part.RETAINED, topic), publication, publication.size + len(topic))
        self._add(publication)
        return True

    def since_start(self, topic: str) -> Publication | None:
        """Return a topic's message, if it came to this run. Otherwise anything may have happened since."""
        found = self._by_topic.get(topic)
        return None if found is None or topic in self._second_hand or found.has_expired else found

    def matching(self, pattern: str) -> list[Publication]:
        asked = MQTTMatcher()
        asked[pattern] = True
        start = re.split(r"/?[+#]", pattern)[0]
        topics = [pattern] if start == pattern else [t for t in self._by_topic if t.startswith(start)]
        found = (self._by_topic.get(topic) for topic in topics if any(asked.iter_match(topic)))
        return [one for one in found if one and not one.has_expired]

    def clear_expired(self, now_s: float) -> None:
        for topic in [one.topic for one in self._by_topic.values() if now_s > one.expires_s]:
            self._clear(topic)

    def _add(self, publication: Publication) -> None:
        self._by_topic[publication.topic] = publication
        self._bytes += publication.size

    def _clear(self, topic: str) -> None:
        if earlier := self._by_topic.pop(topic, None):
            self._bytes -= earlier.size
            self._keeper.drop((Part.RETAINED, topic))
