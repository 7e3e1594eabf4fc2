"""The weekly summary and the monthly record: what they say, and when they are sent."""

import base64
from contextlib import ExitStack

import numpy as np
import pytest

from tests.support.receivers import Webhook
from tests.support.sites import SiteSettings, open_site
from vedette.alerts.settings import Channel
from vedette.core.batch import Batch
from vedette.core.errors import InputError
from vedette.core.records import Readings
from vedette.core.series import Series
from vedette.core.settings import Duration, Secret
from vedette.core.times import DAY, HOUR, MINUTE, SECOND, WEEK, parse_time
from vedette.core.zones import find_zone
from vedette.detect.rules.settings import Rule
from vedette.features.reports.coverage import Span
from vedette.features.reports.scope import Scope
from vedette.features.reports.summary import readings
from vedette.features.reports.summary.use import counted, use_in
from vedette.settings.entries import SeriesSettings
from vedette.store.folder import Folder

ZONE = find_zone("Europe/Berlin")
MONDAY = parse_time("2026-03-23T08:00", ZONE)  # The clocks go forward on the next Sunday.
STEP = 15 * MINUTE
WARM = Rule(name="Too warm", metric="temperature", above=-12, for_=Duration("30m"))
SMS = "twilio://AC" + "a" * 32 + ":" + "b" * 32 + "@+15550000000/+15550000001"


class Dairy:
    def __init__(self, folder):
        self.folder, self.now_ns, self._open = Folder(folder), MONDAY - 3 * WEEK, ExitStack()
        self.channels, self.zone = (), ZONE.key
        self.restart()

    def restart(self):
        self.close()
        self.site = self._open.enter_context(open_site(self.folder, lambda: self.now_ns))
        self.configure(*self.channels)

    def close(self):
        self._open.close()

    def configure(self, *channels, **settings):
        self.channels = channels
        self.site.configure(SiteSettings(timezone=self.zone, rules=(WARM,), channels=channels, **settings))

    def report(self, span_ns, **levels):
        """Each level is that of a device's temperature, or a series with a function of the hour."""
        times_ns = self.now_ns + np.arange(0, span_ns, STEP)
        noise = np.random.default_rng(self.now_ns).normal(0, 0.1, len(times_ns))
        self.now_ns += span_ns
        for name, level in levels.items():
            usual = Series(name, "temperature", unit="°C"), lambda hours, level=level: level + noise
            series, values = level if isinstance(level, tuple) else usual
            ids = np.full(len(times_ns), self.site.store.series.add(series))
            batch = Batch.of(ids, times_ns, values((times_ns - MONDAY) / HOUR))
            self.site.store.journal.append(Readings(batch, arrived_ns=int(times_ns[-1]))).result()
        self.site.catch_up()
        self.site.watch()

    def summary(self, **scope):
        return self.site.summaries.of(Scope(**scope), self.now_ns, patience_s=-1)

    def at(self, time_ns):
        """Return the reports that are queued when the clock says that."""
        self.now_ns, outbox = time_ns, self.site.store.outbox
        while self.site.mailing.step():
            pass
        queued = {
            id_: one for key in outbox.channels() for id_, one in outbox.waiting(key).items() if one.is_report
        }
        outbox.remove(list(queued), [])
        return list(queued.values())

    def deliver(self):
        while self.site.mailing.step():
            pass
        for channel in self.site.delivery.due():
            self.site.delivery.deliver(channel)


@pytest.fixture
def dairy(tmp_path):
    dairy = Dairy(tmp_path)
    yield dairy
    dairy.close()


def channel(url="json://127.0.0.1:9", **settings):
    return Channel(url=Secret(url), name="Phone", **settings)


def lines(summary):
    return {heading: [line.text for line in own] for heading, own in summary.sections}


def test_a_week_is_quiet_only_if_it_was_watched_throughout(dairy, monkeypatch):
    assert dairy.summary().title == "Week to 2 Mar: nothing is being watched"
    dairy.report(4 * DAY, freezer=-18, chest=-20)
    assert dairy.summary().title.endswith("no problem found so far")
    dairy.report(17 * DAY, freezer=-18, chest=-20)
    assert dairy.summary().text == (
        "Week to 23 Mar: a quiet week\nThis covers 2 series of 2 devices. No reading was outside a limit. "
        "Likely faults have not been tried on every series."
    )
    with monkeypatch.context() as patched:
        patched.setattr(readings, "MOST_SERIES", 1)
        assert not dairy.summary().is_quiet
        assert "of the 1 that matter most" in dairy.summary().text
    dairy.now_ns += 5 * HOUR
    dairy.restart()
    dairy.report(DAY, freezer=-18, chest=-20)
    summary = dairy.summary(device="chest")
    assert not summary.is_quiet
    assert lines(summary)["To see to"] == ["chest: no readings for 5 hours in all."]


def test_a_dead_sensor_that_only_a_rule_watches_makes_no_quiet_week(dairy):
    dairy.configure(series=(SeriesSettings(device="chest", watch=False),))
    dairy.report(16 * DAY, freezer=-18, chest=-20)
    dairy.report(5 * DAY, freezer=-18)
    summary = dairy.summary()
    assert not summary.is_quiet
    assert lines(summary)["To see to"] == ["chest: no readings since Wed 18 Mar 07:45."]


def test_the_worst_comes_first_and_a_channel_hears_only_of_its_own(dairy):
    water = Series("tap", "water", unit="L"), lambda hours: 9000 + 10 * hours + 5 * (hours + 168).clip(0)
    others = {"tap": water, "cell": (Series("chest", "battery", unit="%"), lambda hours: 0 * hours + 12)}
    dairy.report(3 * WEEK - 2 * DAY, freezer=-18, chest=-20, **others)
    dairy.report(3 * HOUR, freezer=-8, chest=-20, **others)
    dairy.report(43 * HOUR, freezer=-18, chest=-20, **others)
    dairy.report(2 * HOUR, freezer=-18, chest=-5, **others)
    summary = dairy.summary()
    said = lines(summary)
    assert summary.title == "Week to 23 Mar: 2 problems, 1 still open"
    assert list(said)[:4] == ["Still open", "What happened", "Outside limits", "To see to"]
    assert said["Still open"][0].startswith("Too warm: chest, since Mon 23 Mar 06:")
    assert said["What happened"][0].startswith("Too warm: freezer (from Sat 21 Mar 08:")
    assert [line.partition(",")[0] for line in said["Outside limits"]] == [
        "Freezer temperature: 3 h",
        "Chest temperature: 2 h",
    ]
    assert said["To see to"] == ["chest: the battery is at 12%."]
    assert said["Use"] == ["Tap water: 2,516 L, 50% more than the week before."]

    dairy.now_ns -= SECOND
    dairy.configure(channel(summary="Mon 08:00", device="freez*"), channel(SMS, summary="monday 8:00"))
    assert dairy.at(MONDAY - SECOND) == []
    own, short = sorted(dairy.at(MONDAY), key=lambda notice: "freez*" not in notice.title)
    assert "Too warm: freezer" in own.body
    assert not any(name in own.body.lower() for name in ("chest", "tap"))
    assert len(short.title + short.body) < 160
    assert "what happened 1" in short.body


def test_the_days_before_a_first_limit_are_held_to_it(dairy):
    dairy.site.configure(SiteSettings(timezone=ZONE.key))
    for span_ns, level in (8 * DAY, -18), (2 * HOUR, -11), (DAY, -18):
        dairy.report(span_ns, freezer=level)
    dairy.configure()
    dairy.report(DAY, freezer=-18)
    assert lines(dairy.summary())["Outside limits"][0].startswith("Freezer temperature: 2 h, reaching -1")


def test_what_would_be_missed_is_named(dairy):
    dairy.report(2 * WEEK, freezer=-18)
    summary = dairy.site.summaries.of(Scope(), dairy.now_ns, patience_s=60)
    assert summary.title.endswith("a quiet week, but not all is protected")
    assert lines(summary)["Unprotected"][0] == "Alerts of freezer reach nobody, since there is no channel."


def test_a_summary_is_sent_once_whatever_the_clock_does(dairy):
    dairy.configure(channel(summary="Sun 02:30"), channel("json://127.0.0.1:9/unasked"))
    sunday = parse_time("2026-03-22T02:30", ZONE)
    assert dairy.at(sunday - DAY) == dairy.at(sunday - SECOND) == []
    assert [one.title[:14] for one in dairy.at(sunday)] == ["Week to 22 Mar"]
    dairy.restart()
    for time_ns in sunday + MINUTE, sunday - HOUR, sunday + HOUR, HOUR, sunday + 2 * HOUR:
        assert dairy.at(time_ns) == []
    dairy.zone = "America/New_York"
    dairy.restart()
    assert dairy.at(sunday + DAY) == []
    dairy.zone = ZONE.key
    dairy.restart()
    assert [len(dairy.at(sunday + WEEK + ns)) for ns in (-MINUTE, 0, HOUR)] == [0, 1, 0]  # 02:30 is skipped.
    assert [one.title[:14] for one in dairy.at(sunday + 4 * WEEK + 2 * DAY)] == ["Week to 19 Apr"]
    twice = parse_time("2026-10-25T02:30+02:00", ZONE)
    assert [len(dairy.at(twice + ns)) for ns in (-DAY, 0, 40 * MINUTE, HOUR)] == [1, 1, 0, 0]


@pytest.mark.parametrize("text", ["08:00", "Mon", "Mo 08:00", "Mon 24:00", "Monsoon 08:00"])
def test_a_time_that_is_not_of_the_week_is_refused(text):
    with pytest.raises(InputError, match='like "Mon 08:00"'):
        channel(summary=text)


def test_refused_summaries_wait_apart_from_alarms_and_arrive_whole(dairy):
    with Webhook() as hook:
        dairy.configure(phone := channel(f"json://{hook.address}", summary="Mon 09:00"))
        hook.refuses = lambda body: b"Week to" in body
        for wait_ns in 0, 2 * HOUR, WEEK, WEEK:
            dairy.now_ns += wait_ns
            dairy.deliver()
        assert hook.refused >= 3
        assert not dairy.site.delivery.health[phone.key].failures
        dairy.report(2 * HOUR, freezer=-5)
        dairy.now_ns += 2 * MINUTE
        dairy.site.watch()
        for _ in range(3):
            dairy.deliver()
        assert hook.about("Too warm")
        hook.refuses = lambda body: False
        for _ in range(5):
            dairy.now_ns += MINUTE
            dairy.deliver()
        assert sorted(one["title"].partition(":")[0] for one in hook.about("Week to")) == [
            f"Week to {day} Mar" for day in (16, 2, 9)
        ]


def test_the_months_record_is_attached_or_else_linked(dairy):
    with Webhook() as hook:
        channels = channel(f"json://{hook.address}", record=True, device="<*"), channel(SMS, record=True)
        dairy.configure(*channels, public_url="https://v.example")
        assert dairy.at(dairy.now_ns) == []
        for span_ns, level in (DAY, -18), (2 * HOUR, -8), (DAY, -18):
            dairy.report(span_ns, chest=-20, **{"<freezer>": level})
        dairy.now_ns = parse_time("2026-04-01T08:00", ZONE)
        while dairy.site.mailing.step():
            pass
        dairy.site.delivery.deliver(channels[0].for_reports)
    [message], [short] = hook.messages, dairy.at(dairy.now_ns + DAY)
    assert message["title"] == "Record of March 2026 (<*): 1 excursion"
    [attached] = message["attachments"]
    page = base64.b64decode(attached["base64"]).decode()
    assert attached["filename"] == "Record 2026-03-01 to 2026-03-31.html"
    assert "&lt;freezer&gt; temperature" in page
    assert "2026-03-03 08:00 to 10:00" in page
    assert "Chest" not in page
    assert short.body.endswith("https://v.example/places/records?month=2026-03")
    assert len(short.title + short.body) < 160


HOURS = np.arange(169.0)


@pytest.mark.parametrize(
    ("values", "used"),
    [
        pytest.param(5000 + HOURS, 168, id="plain"),
        pytest.param(5000 + 0 * HOURS, 0, id="idle"),
        pytest.param(HOURS % 24 + 1, 168, id="reset each day"),
        pytest.param(np.where(HOURS < 80, 5000 + HOURS, HOURS - 79), 168, id="reset once"),
        pytest.param(np.where(HOURS < 80, 5000, 900) + HOURS, 167, id="replaced by a lower one"),
        pytest.param(np.where(HOURS < 80, 500, 90_000) + HOURS, 167, id="replaced by a higher one"),
        pytest.param(np.where(abs(HOURS - 80) < 2, 0, 5000 + HOURS), 168, id="reads zero for a while"),
        pytest.param(np.where(HOURS == 80, 4e9, 5000 + HOURS), 168, id="one wild reading"),
        pytest.param(5000 + HOURS - 3 * (HOURS == 80), 168, id="jitter"),
        pytest.param(100.0 * (HOURS % 24 >= 6), 700, id="one watering a day"),
        pytest.param(HOURS % 2 * 3, 252, id="amounts"),
    ],
)
def test_use_is_counted_through_resets_and_bad_readings(values, used):
    batch = Batch.of(np.zeros(len(values)), HOURS.astype(np.int64) * HOUR, values)
    assert use_in(Span(0, WEEK), *counted(batch, is_named_so=True)) == used
    assert use_in(Span(-DAY, WEEK - DAY), *counted(batch, is_named_so=True)) is None
