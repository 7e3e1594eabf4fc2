"""The record for an inspection, as a timeline."""

from datetime import date

import numpy as np
import pytest

from tests.support.sites import SiteSettings, open_site
from vedette.core.batch import Batch
from vedette.core.errors import InputError
from vedette.core.records import Readings
from vedette.core.series import Series
from vedette.core.settings import Duration
from vedette.core.times import DAY, HOUR, MINUTE, parse_time
from vedette.core.zones import find_zone
from vedette.detect.rules.settings import Rule
from vedette.features.reports.inspection import Inspection
from vedette.features.reports.record_words import RecordWords, figure
from vedette.features.reports.records import Record
from vedette.features.reports.signoffs import SignOff, add_signoff
from vedette.store.folder import Folder
from vedette.store.strikes import Strike

ZONE = "Europe/Berlin"
START = parse_time("2026-03-28", find_zone(ZONE))  # The next day has 23 hours.
DAYS = date(2026, 3, 28), date(2026, 3, 30)
MARCH, APRIL = (date(2026, 3, 1), date(2026, 3, 31)), (date(2026, 4, 1), date(2026, 4, 30))
MIDNIGHT = parse_time("2026-04-01", find_zone(ZONE))


class Cooler:
    """It reports in °F every five minutes."""

    def __init__(self):
        self.now_ns = START

    def limit(self, celsius, name="Too warm", allowed="30m", **settings):
        rule = Rule(name=name, unit="°C", above=celsius, for_=Duration(allowed))
        self.site.configure(SiteSettings(**{"timezone": ZONE, **settings}, rules=(rule,)))

    def report(self, value, hours, every_ns=5 * MINUTE, device="cooler"):
        times_ns = self.now_ns + np.arange(0, hours * HOUR, every_ns, dtype=np.int64)
        id_ = self.site.store.series.add(Series(device, "temperature", unit="°F"))
        self.now_ns += round(hours * HOUR)
        batch = Batch.of(np.full(len(times_ns), id_), times_ns, np.full(len(times_ns), float(value)))
        self.site.store.journal.append(Readings(batch, arrived_ns=int(times_ns[-1]))).result()
        self.site.catch_up()

    def until(self, time_ns, value=38):
        self.report(value, (time_ns - self.now_ns) / HOUR)

    def record(self, *devices):
        return Record(self.site, "Dairy", "", MARCH, devices)

    def sheet(self, *days):
        inspection = Inspection(self.site, *(days or DAYS))
        [sheet] = inspection.sheets(inspection.series_of(["cooler"]))
        return sheet


@pytest.fixture
def cooler(tmp_path):
    cooler = Cooler()
    with open_site(Folder(tmp_path), lambda: cooler.now_ns) as cooler.site:
        cooler.limit(8)
        yield cooler


def test_each_day_is_held_to_the_limit_then_in_force(cooler):
    cooler.report(44, hours=30)
    cooler.limit(5)
    cooler.report(44, hours=2)
    cooler.report(38, hours=40)
    sheet = cooler.sheet()
    assert [day.readings for day in sheet.days] == [288, 276, 288]
    assert [[term.rule.above for term in day.rules] for day in sheet.days] == [[8], [8, 5], [5]]
    assert [day.outside_ns for day in sheet.days] == [0, 2 * HOUR, 0]
    assert [(one.span, one.worst) for one in sheet.excursions] == [
        ((START + 30 * HOUR, START + 32 * HOUR), 44)
    ]
    assert sheet.gaps == []


def test_an_excursion_has_what_was_done_and_a_defrost_is_only_counted(cooler):
    for value, hours in (38, 2), (50, 0.25), (38, 5), (50, 1), (55, 0.5):
        cooler.report(value, hours)
    assert cooler.sheet().excursions[0].is_open
    [alert] = [alert for alert in cooler.site.store.alerts.newest() if alert.kind == "rule"]
    cooler.site.alerts.note(alert.incident, "noted", "Door shut", "the cook")
    cooler.report(38, hours=3)
    [day], [excursion] = cooler.sheet().days, cooler.sheet().excursions
    assert day.outside_ns == 105 * MINUTE
    assert (excursion.span.length_ns, excursion.worst, excursion.is_open) == (90 * MINUTE, 55, False)
    assert [(act.who, act.detail) for act in excursion.acts] == [("the cook", "Door shut")]


def test_striking_readings_out_leaves_a_mark_a_gap_and_the_alert(cooler):
    for value, hours in (38, 2), (60, 1), (38, 2):
        cooler.report(value, hours)
    cooler.site.feedback.strike(
        Strike(0, START + 2 * HOUR, START + 3 * HOUR - MINUTE, "Cleaning", "the cook", cooler.now_ns)
    )
    sheet = cooler.sheet()
    assert (sheet.days[0].values, sheet.days[0].struck) == ((38, 38, 38), 12)
    assert [correction[1:] for correction in sheet.corrections] == [(12, 60, 60)]
    assert [gap.length_ns for gap in sheet.gaps] == [65 * MINUTE]
    assert [(one.rule, one.worst) for one in sheet.excursions] == [("Too warm", None)]


def test_a_gap_is_shared_between_its_days_and_a_dead_probe_leaves_one(cooler):
    cooler.report(38, hours=22)
    cooler.now_ns += 5 * HOUR
    cooler.report(38, hours=20)
    cooler.now_ns += 6 * HOUR
    sheet = cooler.sheet()
    assert [day.unrecorded_ns // MINUTE for day in sheet.days] == [125, 185, 360]
    assert sheet.days[2].values is None


def test_a_change_of_pace_is_no_gap(cooler):
    cooler.report(38, hours=12, every_ns=HOUR)
    cooler.report(38, hours=12, every_ns=MINUTE)
    assert cooler.sheet().gaps == []


def test_a_period_of_over_a_year_is_refused(cooler):
    with pytest.raises(InputError, match="at most 366 days"):
        Inspection(cooler.site, date(2020, 1, 1), DAYS[1])


@pytest.mark.parametrize(("before_ns", "after_ns"), [(20 * MINUTE, 160 * MINUTE), (3 * DAY, 5 * MINUTE)])
def test_a_breach_across_the_end_of_a_month_is_whole_in_both(cooler, before_ns, after_ns):
    cooler.until(MIDNIGHT - before_ns)
    cooler.until(MIDNIGHT + after_ns, 50)
    cooler.report(38, hours=5)
    march, april = cooler.sheet(*MARCH), cooler.sheet(*APRIL)
    assert march.excursions == april.excursions
    assert [one.span for one in march.excursions] == [(MIDNIGHT - before_ns, MIDNIGHT + after_ns)]
    assert sum(day.outside_ns for day in march.days) == before_ns
    assert april.days[0].outside_ns == after_ns


def test_a_gap_across_the_end_of_a_month_is_in_both(cooler):
    cooler.until(MIDNIGHT - 5 * MINUTE)
    cooler.now_ns += 15 * MINUTE
    cooler.report(38, hours=5)
    gap = MIDNIGHT - 10 * MINUTE, MIDNIGHT + 10 * MINUTE
    assert cooler.sheet(*MARCH).gaps[-1:] == cooler.sheet(*APRIL).gaps == [gap]


def test_a_breach_with_a_gap_starts_when_it_began(cooler):
    cooler.report(38, hours=2)
    cooler.report(50, hours=0.25)
    cooler.now_ns += HOUR
    cooler.report(50, hours=1)
    cooler.report(38, hours=1)
    [one] = cooler.sheet().excursions
    assert one.span == (START + 2 * HOUR, START + 4 * HOUR + 15 * MINUTE)
    assert (one.unrecorded_ns, one.ends_in_gap) == (65 * MINUTE, False)


def test_a_breach_whose_readings_stop_is_not_said_to_be_over(cooler):
    cooler.report(38, hours=2)
    cooler.report(50, hours=1)
    cooler.now_ns += 5 * HOUR
    [one] = cooler.sheet().excursions
    assert (one.span.length_ns, one.ends_in_gap) == (HOUR, True)


@pytest.mark.parametrize("edit", [{"celsius": 7}, {"celsius": 8, "name": "Warm"}])
@pytest.mark.parametrize("hours", [1 / 3, 2])
def test_a_breach_goes_on_through_an_edit_of_its_rule(cooler, edit, hours):
    cooler.report(38, hours=2)
    cooler.report(50, hours)
    cooler.limit(**edit)
    cooler.report(50, hours)
    cooler.report(38, hours=2)
    assert [one.span.length_ns for one in cooler.sheet().excursions] == [2 * hours * HOUR]


def test_a_sensor_that_thins_out_shows_gaps_for_as_long_as_it_lasts(cooler):
    cooler.report(38, hours=47, every_ns=15 * MINUTE)
    cooler.report(38, hours=30 * 24, every_ns=6 * HOUR)
    assert [day.unrecorded_ns // HOUR for day in cooler.sheet().days] == [0, 0, 24]
    assert {day.unrecorded_ns for day in cooler.sheet(date(2026, 4, 20), date(2026, 4, 25)).days} == {DAY}


def test_a_logger_that_has_always_been_slow_has_no_gap(cooler):
    cooler.report(38, hours=96, every_ns=6 * HOUR)
    assert cooler.sheet().gaps == []


@pytest.mark.parametrize(
    ("units", "fahrenheit", "printed"),
    [
        ("metric", 10.472, "-11.96"),
        ("metric", 10.40018, "-11.9999"),
        ("metric", 10.4, "-12.0"),
        ("metric", 10.328, "-12.04"),
        ("metric", 0.01, "-17.8"),
        ("US", 10.44, "10.44"),
    ],
)
def test_a_figure_stays_on_its_side_of_the_limit(cooler, units, fahrenheit, printed):
    cooler.limit(-12, units=units)
    cooler.report(fahrenheit, hours=1)
    sheet = cooler.sheet()
    assert {figure(value, sheet.series, sheet.terms) for value in sheet.days[0].values} == {printed}
    assert bool(sheet.excursions) == (fahrenheit > 10.4)
    for alert in [alert for one in sheet.excursions for alert in one.alerts]:
        assert f"{printed} °" in alert.summary


def test_an_allowance_and_the_hour_that_comes_twice_are_exact(cooler):
    cooler.limit(8, allowed="150m")
    cooler.report(38, hours=30)
    say, sheet = RecordWords(find_zone(ZONE)), cooler.sheet()
    assert say.limits(sheet.days[1], sheet.series) == ["at most 46.4 °F (2 h 30 min allowed)"]
    first_ns = parse_time("2026-10-25T02:40+02:00", say.zone)
    assert say.moment(first_ns + HOUR) == "2026-10-25 02:40 CET"
    assert say.span(first_ns, first_ns + 30 * MINUTE) == "2026-10-25 02:40 CEST to 2026-10-25 02:10 CET"


def test_a_signed_month_keeps_its_series_and_its_days(cooler):
    cooler.report(38, hours=1, device="moved in")
    cooler.until(MIDNIGHT + 5 * HOUR)
    cooler.report(38, hours=1, device="new")
    signed = cooler.record("cooler", "new")
    signed.sign("the cook", "")
    cooler.limit(8, timezone="Asia/Tokyo")
    for devices in (), ("cooler", "new"), ("moved in",):
        record = cooler.record(*devices)
        assert [cooler.site.store.series[id_].device for id_ in record.ids] == ["cooler"]
        assert record.inspection.span == signed.inspection.span
        assert [one.holds for one in record.signatures()] == [True]
    assert [series.device for series in record.left_out] == ["moved in"]


def test_a_month_that_was_signed_early_takes_in_a_new_device(cooler):
    cooler.report(38, hours=5)
    cooler.record("cooler").sign("the cook", "")
    cooler.now_ns -= HOUR
    cooler.report(38, hours=5, device="new")
    record = cooler.record("new")
    assert (len(record.ids), [one.holds for one in record.signatures()]) == (2, [True])


def test_a_sign_off_that_names_no_series_goes_by_those_that_are_there(cooler):
    cooler.until(MIDNIGHT + HOUR)
    digest = cooler.record().inspection.digest([0], MIDNIGHT)
    signoff = SignOff("Dairy", "", *map(str, MARCH), cooler.now_ns, "the cook", "", MIDNIGHT, digest)
    add_signoff(cooler.site.store.database, signoff)
    assert [one.holds for one in cooler.record("cooler").signatures()] == [True]


def test_a_breach_in_readings_older_than_its_rule_is_whole_too(tmp_path):
    cooler = Cooler()
    with open_site(Folder(tmp_path), lambda: MIDNIGHT + 3 * DAY) as cooler.site:
        cooler.limit(8)
        cooler.until(MIDNIGHT - 20 * MINUTE)
        cooler.report(50, hours=3)
        cooler.report(38, hours=5)
        march, april = cooler.sheet(*MARCH), cooler.sheet(*APRIL)
    assert march.excursions == april.excursions
    assert [(one.span, one.worst) for one in march.excursions] == [
        ((MIDNIGHT - 20 * MINUTE, MIDNIGHT + 160 * MINUTE), 50)
    ]
    assert not any(day.rules for day in march.days)
