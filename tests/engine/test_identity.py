"""A series keeps its unit, and its history, learning and protection follow a merge or go with a deletion."""

import numpy as np
import pytest

from tests.support.identities import SendingRig
from vedette.core.errors import InputError, NotFoundError
from vedette.store import catalog, moving

LIMITS = """
[[rule]]
name = "Overload"
device = "meter"
metric = "power"
above = 3000

[[rule]]
name = "Too warm"
device = "old"
metric = "temperature"
above = 8

[[notify]]
url = "json://127.0.0.1:1/"
"""


@pytest.fixture
def rig(tmp_path):
    return SendingRig(tmp_path / "data", LIMITS)


def open_kinds(rig):
    return sorted(alert.kind for alert in rig.site.store.alerts.newest(only_open=True))


def test_a_reading_in_another_unit_is_converted_and_held_against_the_limit(rig):
    with rig.started():
        rig.report("meter", "power", 950, unit="W")
        rig.report("meter", "power", 4.2, unit="kW")
        assert rig.stored(rig.id_of("meter", "power")) == [950, 4200]
        assert rig.live_series() == {"meter power": "W"}
        assert len(open_kinds(rig)) == 1


def test_a_reading_without_a_unit_is_in_the_one_last_stated_also_after_a_restart(rig):
    with rig.started():
        rig.report("old", "temperature", 4, unit="°C")
        rig.report("old", "temperature", 41, unit="°F")
    with rig.started():
        rig.report("old", "temperature", 42.8)
        assert rig.stored(rig.id_of("old", "temperature")) == [4, 5, 6]
        assert rig.live_series() == {"old temperature": "°C"}
        assert not open_kinds(rig)


def test_a_unit_that_does_not_convert_starts_a_series_of_its_own(rig):
    with rig.started():
        rig.report("meter", "power", 950, unit="W")
        rig.report("meter", "power", 12, unit="kWh")
        assert rig.stored(rig.id_of("meter", "power")) == [950]
        assert rig.stored(rig.id_of("meter", "power", sent_in="kWh")) == [12]


def test_the_first_unit_that_is_stated_holds_for_the_past(rig):
    with rig.started():
        rig.report("old", "temperature", 4)
        rig.report("old", "temperature", 5, unit="°C")
        assert rig.stored(rig.id_of("old", "temperature")) == [4, 5]
        assert rig.live_series() == {"old temperature": "°C"}


def test_a_merged_probe_goes_on_under_both_names_with_the_old_limit(rig):
    with rig.started():
        rig.report("old", "temperature", 4, unit="°C")
        rig.report("new", "temp", 41, unit="°F")
        old = rig.id_of("old", "temperature")
        rig.site.identity.merge(rig.id_of("new", "temp"), old)
        rig.report("old", "temperature", 6)
    with rig.started():
        assert rig.id_of("new", "temp") == old
        rig.report("new", "temp", 50)
        assert rig.stored(old) == [4, 5, 6, 10]
        assert rig.site.store.history.counted()[1]["count"].tolist()[: old + 1][-1] == 4
        assert rig.live_series() == {"old temperature": "°C"}
        assert len(open_kinds(rig)) == 1


def test_the_rule_of_a_merged_series_follows_it(rig):
    with rig.started():
        rig.report("old", "temperature", 4)
        rig.report("new", "temp", 5)
        rig.site.identity.merge(rig.id_of("old", "temperature"), new := rig.id_of("new", "temp"))
        rig.report("new", "temp", 12)
        [alert] = rig.site.store.alerts.newest(only_open=True)
        assert alert.finding.series == new


def test_a_breach_is_still_open_after_its_series_is_merged(rig):
    with rig.started():
        rig.report("new", "temp", 5)
        rig.report("old", "temperature", 12)
        rig.site.identity.merge(rig.id_of("old", "temperature"), rig.id_of("new", "temp"))
        rig.report("old", "temperature", 12)
        assert len(open_kinds(rig)) == 1


def test_a_merge_brings_the_learning_along_and_the_old_name_is_not_missed(rig):
    with rig.started():
        rig.backfill("old", "temperature", 4 + np.random.default_rng(0).normal(0, 0.2, 3000))
        rig.wait(600)
        rig.report("new", "temp", 4, every_s=600)
        rig.site.identity.merge(rig.id_of("old", "temperature"), new := rig.id_of("new", "temp"))
        rig.report("new", "temp", *[4.1, 3.9] * 15, every_s=600)
        assert rig.site.runner.pipeline.progress(new) == 1
        assert len(rig.stored(new)) == 3031
        assert not rig.site.store.alerts.newest()


def test_series_that_measure_different_things_are_not_merged(rig):
    with rig.started():
        rig.report("meter", "power", 950, unit="W")
        rig.report("old", "temperature", 4, unit="°C")
        with pytest.raises(InputError, match="don't measure the same thing"):
            rig.site.identity.merge(rig.id_of("meter", "power"), rig.id_of("old", "temperature"))


def test_a_deletion_ends_alerts_without_an_all_clear_and_frees_its_room(rig):
    with rig.started():
        rig.report("old", "temperature", *[4] * 20, 12)
        id_ = rig.id_of("old", "temperature")
        assert open_kinds(rig)
        rig.site.identity.remove_device("old")
        rig.wait(86_400)
        assert not open_kinds(rig)
        assert [notice.kind for notice in rig.waiting()][:2] == ["alert", "withdrawn"]
        assert "No recovery was seen" in rig.waiting()[1].body
        assert rig.stored(id_) == []
        assert rig.site.store.series.count == 0
        with pytest.raises(NotFoundError):
            rig.site.identity.remove([id_])
    with rig.started():
        rig.wait(86_400)
        assert not open_kinds(rig)
        rig.report("old", "temperature", 5)
        assert rig.stored(rig.id_of("old", "temperature")) == [5]


def test_a_replacement_device_feeds_the_old_one_with_series_that_it_adds_later_too(rig):
    with rig.started():
        rig.report("old", "temperature", 4)
        rig.report("new", "temperature", 5)
        rig.site.identity.merge_device("new", "old")
    with rig.started():
        rig.report("new", "temperature", 6)
        rig.report("new", "humidity", 60)
        assert rig.site.store.series.devices() == ["old"]
        assert rig.stored(rig.id_of("old", "temperature")) == [4, 5, 6]
        assert rig.stored(rig.id_of("old", "humidity")) == [60]


@pytest.mark.parametrize("is_moved", [False, True])
def test_a_merge_that_is_cut_short_is_finished_at_the_next_start(rig, monkeypatch, is_moved):
    move = moving.move

    def cut_short(*arguments):
        if is_moved:
            move(*arguments)
        raise KeyboardInterrupt

    with rig.started(), monkeypatch.context() as patch:
        rig.report("old", "temperature", 4)
        rig.report("new", "temp", 5)
        patch.setattr(moving, "move", cut_short)
        with pytest.raises(KeyboardInterrupt):
            rig.site.identity.merge(rig.id_of("new", "temp"), rig.id_of("old", "temperature"))
    with rig.started():
        assert rig.stored(rig.id_of("old", "temperature")) == [4, 5]
        assert rig.site.store.history.counted()[1]["count"].sum() == 2


def test_a_kill_once_a_devices_route_is_stored_leaves_no_series_under_its_old_name(rig, monkeypatch):
    save_routes, stored = catalog.save_routes, []

    def note_what_is_stored(database, routes):
        save_routes(database, routes)
        with database.read() as connection:
            stored.extend(series.device for _, series in catalog.load_series(connection).live())

    with rig.started():
        rig.report("old", "temperature", 4)
        rig.report("new", "temperature", 5)
        monkeypatch.setattr(catalog, "save_routes", note_what_is_stored)
        rig.site.identity.merge_device("old", "new")
        assert stored == ["new"]


def test_vedettes_own_trouble_is_not_ended_by_a_deletion(rig):
    with rig.started():
        rig.report("old", "temperature", 4)
        rig.site.alerts.report("disk", "full", "The disk is full.")
        with pytest.raises(InputError, match="Vedette itself"):
            rig.site.identity.remove_device("Vedette")
        with pytest.raises(InputError, match="Vedette itself"):
            rig.site.identity.merge_device("old", "Vedette")
        assert open_kinds(rig) == ["full"]


def test_a_name_that_states_a_fact_is_the_whole_message(tmp_path):
    rule = 'rule = [{ name = "Open", device = "hall", metric = "door is open", is = "on" }]'
    with SendingRig(tmp_path / "data", rule).started() as rig:
        rig.report("hall", "door is open", 0, 1)
        assert [alert.summary for alert in rig.open_alerts("rule")] == ["Hall door is open."]
