"""A merge is offered where two names are probably one sensor, and nowhere else."""

import numpy as np
import pytest

from tests.support.identities import SendingRig
from vedette.core.batch import Batch
from vedette.core.records import Readings
from vedette.core.series import Series
from vedette.core.times import MINUTE
from vedette.store.likeness import MAX_ALIKE, Offer, decline, find_offers

OLD, NEW = "rtl_433/devices/Nexus-TH/1/23", "rtl_433/devices/Nexus-TH/1/187"


@pytest.fixture
def rig(tmp_path):
    with SendingRig(tmp_path / "data", "").started() as rig:
        yield rig


def stored(rig, series, level, first_minute, last_minute):
    """Store a reading every ten minutes between two times, which count back from now."""
    id_, minutes = rig.site.store.series.add(series), np.arange(first_minute, last_minute - 1, -10)
    batch = Batch.of([id_] * len(minutes), rig.now_ns - minutes * MINUTE, level + np.sin(minutes) / 2)
    rig.site.store.journal.append(Readings(batch)).result()
    return id_


@pytest.mark.parametrize(
    ("imported", "level", "until", "is_offered"),
    [
        (Series("export", "Freezer Temp", unit="°F"), -0.4, 700, True),
        (Series("sensor", "freezer_temperature", unit="°C"), -18, 100, True),
        (Series("sensor", "freezer_temperature", unit="°C"), -16, 100, False),
        (Series("export", "Freezer Temp", unit="°C"), 21, 700, False),
        (Series("export", "Freezer humidity", unit="%"), -18, 700, False),
        (Series("export", "Cellar Temp", unit="°C"), -18, 700, False),
        (Series("export", "Temp", unit="°C"), -18, 700, False),
    ],
)
def test_history_is_offered_to_the_live_series_of_a_like_name(rig, imported, level, until, is_offered):
    live = stored(rig, Series("freezer", "temperature", unit="°C"), -18, 600, 0)
    old = stored(rig, imported, level, 3000, until)
    assert find_offers(rig.site.store, [old]) == [Offer(old, live)] * is_offered


def test_numbered_neighbours_are_not_one(rig):
    old = stored(rig, Series("freezer-1", "temperature"), -18, 3000, 700)
    stored(rig, Series("freezer-2", "temperature"), -18, 600, 0)
    assert not find_offers(rig.site.store, [old])


@pytest.mark.parametrize(
    ("device", "level", "since", "is_offered"),
    [
        (NEW, -17, 590, True),
        (NEW, 12, 590, False),
        (NEW, -18, 900, False),
        ("rtl_433/devices/Nexus-TH/2/187", -18, 590, False),
    ],
)
def test_a_sensor_whose_id_changed_is_offered_as_the_old_one(rig, device, level, since, is_offered):
    quiet = [stored(rig, Series(OLD, "temperature_C"), -18, 3000, 600)]
    quiet.append(stored(rig, Series(OLD, "battery_ok"), -5, 3000, 600))
    stored(rig, Series(device, "temperature_C"), level, since, 0)
    stored(rig, Series(device, "battery_ok"), 1, since, 0)
    assert find_offers(rig.site.store, quiet) == [Offer(NEW, OLD, True)] * is_offered
    decline(rig.site.store.database, NEW, OLD)
    assert not find_offers(rig.site.store, quiet)


def test_behind_a_device_token_the_series_are_offered(rig):
    old = stored(rig, Series("radio", "devices/Nexus-TH/1/23.temperature_C"), -18, 3000, 600)
    new = stored(rig, Series("radio", "devices/Nexus-TH/1/187.temperature_C"), -18, 590, 0)
    assert find_offers(rig.site.store, [old]) == [Offer(new, old, True)]


def test_history_is_found_among_many_names_with_the_same_words(rig):
    index, numbers = rig.site.store.series, range(2 * MAX_ALIKE)
    others = [index.add(Series(f"freezer-{number}", "temperature")) for number in numbers]
    batch = Batch.of(others, [rig.now_ns] * len(others), [-18] * len(others))
    rig.site.store.journal.append(Readings(batch)).result()
    live = stored(rig, Series("freezer-17", "temperature"), -18, 600, 0)
    old = stored(rig, Series("export", "Old freezer 17 temp"), -18, 3000, 700)
    assert find_offers(rig.site.store, [old]) == [Offer(old, live)]
