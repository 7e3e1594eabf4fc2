"""A gauge is an ordinary series, says why when it has no value, and outlasts renames and restarts."""

from functools import cache

import numpy as np
import pytest
from msgspec import ValidationError, structs, to_builtins

from tests.features.cameras.hall import Hall, scene
from tests.support.gauges import RoundDial
from vedette.core.errors import InputError
from vedette.core.series import Series
from vedette.core.settings import decode_settings
from vedette.core.times import DAY, HOUR, MINUTE
from vedette.detect.rules.settings import Rule
from vedette.features.cameras.config import CamerasConfig
from vedette.features.cameras.feeds.link import CameraSettings
from vedette.features.cameras.gauges.settings import GaugeSettings
from vedette.formats.parquet import Selection
from vedette.web.extension import ProtectionGaps
from vedette.web.pages.survey import Surveyor

DIAL = RoundDial(1, size=(400, 300))
MARKING = to_builtins(DIAL.marking(0.4, slip=0))
RULE = decode_settings({"name": "High", "device": "hall", "metric": "pressure", "above": 8}, Rule)


@cache
def photo(bar):
    return DIAL.photo(0.4, light=0.04) if bar == "dark" else DIAL.photo(bar / 10)


def gauge(**fields):
    given = {"camera": "hall", "name": "pressure", "unit": "bar", "photo": "none", **MARKING}
    return decode_settings(given | fields, GaugeSettings)


def camera(name):
    return decode_settings({"name": name, "url": "http://camera.example"}, CameraSettings)


class Boiler(Hall):
    def picture(self, shows):
        return photo(shows)

    def mark(self, **fields):
        self.marked = self.send(4).id
        self.change(gauge=(gauge(photo=self.marked, **fields),))

    def change(self, **settings):
        self.settings = structs.replace(self.settings, **settings)
        self.site.configure(self.settings)
        self.work()

    def values(self, device="hall", metric="pressure"):
        ids = np.array([self.site.store.series.find(Series(device, metric))], np.int32)
        return [
            value for batch in self.site.store.history.view.read(Selection(ids)) for value in batch.values
        ]

    def gaps(self):
        return [f"{gap.title} {gap.text}" for gaps in self.site.events.ask(ProtectionGaps()) for gap in gaps]

    def shown(self):
        index, devices = self.site.store.series, Surveyor(self.site).current().devices
        names = {index[id_].name for device in devices for id_ in device.series}
        return {name for name in names if name.split()[-1] not in ("brightness", "red", "blue", "motion")}


def about(*values, within=0.2):
    return pytest.approx(list(values), abs=within)


@pytest.fixture
def boiler(tmp_path):
    with Boiler(tmp_path, rules=(RULE,), camera=(camera("hall"),)).open() as opened:
        yield opened


@pytest.mark.slow
def test_a_rule_on_a_gauge_alerts_with_the_photo_of_the_needle(boiler):
    boiler.mark()
    assert boiler.values() == about(4)
    high = boiler.send(2, 9)
    [alert] = boiler.site.store.alerts.newest()
    assert boiler.values() == about(4, 2, 9) and alert.source.unit == "bar"
    assert [one.id for one in boiler.photos_of(alert)] == [high.id]
    assert boiler.site.store.media.get(high.id).facts["gauges"]["pressure"]["value"] > 8


@pytest.mark.slow
def test_a_dark_view_gives_no_value_is_never_green_and_is_told_with_its_cause(boiler):
    boiler.mark()
    boiler.send(9, "dark")
    assert boiler.gaps() == ["Hall pressure has no value. In the newest photo, the view is dark."]
    assert boiler.alerts() == [("rule", "open")]
    boiler.send("dark", "dark", after_ns=8 * MINUTE)
    assert boiler.values() == about(4, 9) and boiler.alerts() == [("rule", "open"), ("unknown", "open")]
    summary = boiler.site.store.alerts.newest()[0].finding.summary
    assert summary == "Hall pressure has had no value for 16 minutes: the view is dark."
    boiler.send(2, time_ns=boiler.now_ns - HOUR)
    assert ("unknown", "open") in boiler.alerts()
    boiler.send(9)
    assert boiler.gaps() == [] and ("unknown", "open") not in boiler.alerts()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "edit"),
    [
        ("boiler", {}),
        ("boiler", {"camera": "boiler"}),
        ("hall", {"name": "steam"}),
        ("boiler", {"camera": "boiler", "name": "steam"}),
        ("hall", {"name": "steam", "marks": DIAL.marking(0.4).marks}),
    ],
    ids=["only the camera", "the camera", "the gauge", "both", "the gauge, marked anew"],
)
def test_a_rename_across_a_restart_keeps_history_and_rules_and_leaves_nothing_behind(tmp_path, name, edit):
    boiler = Boiler(tmp_path, rules=(RULE,), camera=(camera("hall"),))
    own = {"id": "first"} if "marks" in edit else {}
    with boiler.open():
        boiler.mark(**own)
        boiler.send(2)
    renamed = gauge(photo=boiler.marked, **own, **edit)
    boiler.settings = structs.replace(boiler.settings, gauge=(renamed,), camera=(camera(name),))
    with boiler.open():
        boiler.now_ns += MINUTE
        boiler.cameras.take(name, photo(9))
        boiler.work()
        assert boiler.values(name, renamed.name) == about(4, 2, 9)
        assert boiler.alerts() == [("rule", "open")]
        assert boiler.shown() == {f"{name} {renamed.name}", f"{name} {renamed.name} visible"}


@pytest.mark.slow
def test_known_values_in_another_unit_go_on_in_the_unit_of_the_history(boiler):
    boiler.mark()
    in_psi = [(x, y, value * 14.504) for x, y, value in MARKING["scale"]]
    boiler.change(gauge=(gauge(photo=boiler.marked, unit="psi", scale=in_psi),))
    boiler.send(2)
    assert boiler.values() == about(4, 2) and boiler.alerts() == []


@pytest.mark.slow
def test_a_new_scale_is_no_recovery(boiler):
    boiler.mark()
    boiler.send(9)
    halved = [(x, y, value / 2) for x, y, value in MARKING["scale"]]
    boiler.now_ns += MINUTE
    boiler.change(gauge=(gauge(photo=boiler.marked, scale=halved),))
    boiler.send(*[9] * 4, after_ns=4 * MINUTE)
    assert boiler.values()[-1] < 5 and [message.kind for message in boiler.messages()] == [
        "alert",
        "withdrawn",
    ]


@pytest.mark.slow
def test_the_marked_photo_outlasts_retention_until_its_gauge_goes_quietly(boiler):
    boiler.mark(unknown_for="1m")
    media = boiler.site.store.media
    assert list(media.reasons(boiler.marked)) == ["gauge"]
    boiler.send(9, "dark", "dark", after_ns=6 * MINUTE)
    boiler.change(gauge=())
    boiler.send(9, after_ns=DAY)
    alerts = [one for one in boiler.site.store.alerts.newest() if "pressure" in one.source.metric]
    assert len(alerts) == 2 and all(alert.withdrawn for alert in alerts)
    assert boiler.shown() == set() and "gauge" not in media.reasons(boiler.marked)
    assert boiler.values() == about(4, 9)


@pytest.mark.slow
def test_outside_its_hours_a_gauge_is_not_read_and_not_missed(boiler):
    boiler.now_ns = (boiler.now_ns // DAY + 1) * DAY + 18 * HOUR
    boiler.mark(during="07:00-19:00", unknown_for="1m")
    boiler.send("dark", "dark", 2, after_ns=HOUR)
    assert boiler.values() == about(4) and boiler.gaps() == []
    assert "unknown" not in dict(boiler.alerts())


@pytest.mark.slow
def test_a_gauge_whose_photo_is_not_stored_says_so(boiler):
    boiler.change(gauge=(gauge(),))
    boiler.send(4)
    [gap] = boiler.gaps()
    assert "it has to be marked again. The photo in which it was marked is not stored here." in gap


@pytest.mark.slow
def test_a_gauge_on_a_view_without_photos_is_not_green(boiler):
    boiler.mark(view="cellar")
    assert boiler.gaps() == [
        'Hall pressure has no value. There is no photo of the view "cellar" from "hall".'
    ]


@pytest.mark.slow
def test_restarts_do_not_put_off_the_alert_that_there_is_no_value(tmp_path):
    boiler = Boiler(tmp_path, camera=(camera("hall"),))
    with boiler.open():
        boiler.mark()
        boiler.send("dark")
    with boiler.open():
        boiler.send("dark", after_ns=16 * MINUTE)
        assert ("unknown", "open") in boiler.alerts()
        boiler.send(4)
    with boiler.open():
        boiler.send("dark")
        assert ("unknown", "open") not in boiler.alerts()


@pytest.mark.parametrize("name", ["brightness", "door", "door visible", "pressure", "pressure visible"])
def test_a_gauge_cannot_take_the_name_of_another_series(name):
    with pytest.raises(InputError, match="Name the gauge otherwise"):
        CamerasConfig(scene=(scene(),), gauge=(gauge(), gauge(name=name))).check(None)


@pytest.mark.parametrize(
    ("fields", "complaint"),
    [
        ({"marks": [[0.5, 0.5]]}, "pivot and the needle's tip"),
        ({"marks": [[0.5, 0.5], [0.5, 0.5]]}, "same place"),
        ({"marks": [[0.5, 0.5], [320, 100]]}, "from 0 to 1"),
        ({"scale": [[0.1, 0.1, 0]]}, "from 2 to 12"),
        ({"scale": [[0.1, 0.1, 3], [0.9, 0.1, 3]]}, "must all differ"),
        ({"scale": [[0.1, 0.1, 0], [0.9, 0.1, float("inf")]]}, "ordinary number"),
        ({"name": " "}, "needs a name"),
    ],
)
def test_settings_that_cannot_work_are_refused_with_the_cause(fields, complaint):
    with pytest.raises((InputError, ValidationError), match=complaint):
        gauge(**fields)
