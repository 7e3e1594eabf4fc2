"""Alerts raised and cleared by hand, on a fake clock."""

import msgspec
from msgspec import structs

from tests.support.samples import START_S
from vedette.alerts.book import AlertBook, condition
from vedette.alerts.incidents import IncidentTracker
from vedette.alerts.settings import Channel, Maintenance, MessageSettings
from vedette.core.alert import Alert
from vedette.core.findings import Finding
from vedette.core.incident import Changes, Incident, TrackerMemory
from vedette.core.series import Series
from vedette.core.series_index import SeriesIndex
from vedette.core.settings import decode_settings
from vedette.core.times import MINUTE, SECOND


def at(minute):
    return START_S * SECOND + round(minute * MINUTE)


class Timeline:
    """The desk is stored and loaded again after every step, as if the server had been killed."""

    def __init__(self, *channels, maintenance=()):
        channels = [
            decode_settings({"url": f"json://hook-{n}.example", "name": str(n), **one}, Channel)
            for n, one in enumerate(channels or [{}])
        ]
        self.settings = MessageSettings(
            channels=tuple(channels),
            maintenance=decode_settings(maintenance, tuple[Maintenance, ...]),
            whereabouts=lambda device: (device.rpartition("/")[0], ""),
        )
        self.names = {channel.key: channel.name for channel in channels}
        self.incidents, self.memory, self.now, self.behind, self.notices = {}, b"{}", 0, 0, []
        self.count = 0
        self.restart()

    def restart(self):
        incidents = [msgspec.json.decode(saved, type=Incident) for saved in self.incidents.values()]
        self.desk = IncidentTracker(
            [one for one in incidents if one.is_active], msgspec.json.decode(self.memory, type=TrackerMemory)
        )
        self.desk.settings = self.settings

    def begin(
        self, device="freezer", severity="warning", kind="shift", rule="", ago=0, imported=False, **more
    ):
        """Each alert is on a series of its own, unless it names one or is a rule's."""
        self.count += 1
        index, series = -1 if kind == "silent" else 0, more.pop("series", 0 if rule else self.count)
        summary = f"{device} is odd."
        finding = Finding("w", series, kind, "began", at(self.now - ago), index, summary, {}, severity, rule)
        alert = Alert(str(self.count), Series(device, "heat"), structs.replace(finding, **more))
        return self.desk.take(alert, at(self.now), imported)

    def change(self, alert, imported=False, **fields):
        book = AlertBook(SeriesIndex())
        book.open[condition(alert.finding)] = structs.replace(alert, incident=None)
        finding = structs.replace(alert.finding, change="changed", as_of_ns=at(self.now), **fields)
        return self.desk.take(book.enter(finding), at(self.now), imported)

    def end(self, alert, **how):
        self.desk.take(structs.replace(alert, ended_ns=at(self.now), **how), at(self.now))

    def wait(self, minutes=0):
        """What is sent from now until then, as (minute, channel, kind)."""
        sent = []
        for step in range(2 * minutes + 1):
            self.now += 0.5 * bool(step)
            self.desk.review(at(self.now), lambda series: at(self.now - self.behind), everything=True)
            changes, self.desk.changes = self.desk.changes, Changes()
            self.incidents |= {id_: msgspec.json.encode(one) for id_, one in changes.incidents.items()}
            self.memory = msgspec.json.encode(changes.memory) if changes.memory else self.memory
            self.notices += changes.notices
            sent += [(self.now, self.names[notice.channel], notice.kind) for notice in changes.notices]
        self.restart()
        return sent

    def incident(self, alert):
        return self.desk.active[alert.incident]
