"""Vedette's own troubles, on a clock that the tests move."""

import pytest

from tests.support.rig import Rig
from vedette.core.batch import Batch, Parsed
from vedette.core.errors import BusyError, LimitError
from vedette.core.incident import Act
from vedette.core.series import Series
from vedette.core.times import SECOND
from vedette.detect.rules import explain
from vedette.detect.verdicts.watcher import Verdicts
from vedette.engine import intake
from vedette.engine.pipeline import Pipeline
from vedette.store import activity

SETTINGS = """
[[rule]]
name = "Too warm"
metric = "heat"
above = 30

[[notify]]
url = "json://phone.example"
"""


@pytest.fixture
def rig(tmp_path):
    return Rig(tmp_path, SETTINGS)


def read_together(rig, **heats):
    ids = [rig.site.store.series.add(Series(device, "heat")) for device in heats]
    rig.site.intake.submit(Parsed(Batch.of(ids, [rig.now_ns] * len(ids), list(heats.values()))), "").result()
    rig.wait(10)


def devices(alerts):
    return sorted(alert.source.device for alert in alerts)


def fail(*arguments):
    raise ZeroDivisionError


def test_a_filling_disk_warns_then_refuses_and_blames_no_sensor(rig, monkeypatch):
    free_mb = 20_000
    monkeypatch.setattr("shutil.disk_usage", lambda path: (32 * 10**9, 0, free_mb * 10**6))
    with rig.started():
        for free_mb in (20_000, 10_000, 5000, 3000, 2500, 2100, 1900, 1000):
            read_together(rig, shed=20)
            assert bool(rig.open_alerts("disk nearly full")) == (free_mb < 2000)
        for free_mb in (90, 150):
            rig.wait(1)
            assert "has 90 MB left" in rig.open_alerts("not storing")[0].summary, free_mb
        with pytest.raises(BusyError, match="disk is full"):
            read_together(rig, shed=20)
        with pytest.raises(BusyError, match="disk is full"):
            rig.site.store.media.put("photo", "camera", 1, b"photo", "image/jpeg")
        for _ in range(60):
            rig.now_ns += 10 * SECOND
            rig.site.watch()
        free_mb = 5000
        rig.now_ns += SECOND
        rig.site.watch()
        read_together(rig, shed=20)
        assert not rig.site.store.alerts.newest(only_open=True)
        assert [notice.title.split(":")[0] for notice in rig.waiting()][:2] == [
            "Disk nearly full",
            "Not storing",
        ]
        assert {alert.source.device for alert in rig.site.store.alerts.newest()} == {"Vedette"}


def test_a_folder_that_has_gone_is_told_of(tmp_path):
    with Rig(tmp_path / "card", SETTINGS).started() as rig:
        (tmp_path / "card").rename(tmp_path / "away")
        rig.wait(1)
        (tmp_path / "away").rename(tmp_path / "card")
        assert "can't be written" in rig.waiting()[0].body


def test_a_learner_that_keeps_failing_is_reported_and_the_rules_judge_the_same_record(
    rig, monkeypatch, caplog
):
    with rig.started():
        before = rig.site.runner.pipeline.verdicts
        with monkeypatch.context() as patch:
            for method in ("observe", "handle", "deadline_ns"):
                patch.setattr(Verdicts, method, fail)
            read_together(rig, shed=40, barn=20)
            assert devices(rig.open_alerts("rule")) == ["shed"]
            assert (restarted := rig.site.runner.pipeline.verdicts) is not before
            for _ in range(5):
                read_together(rig, shed=40, barn=40)
            assert devices(rig.open_alerts("rule")) == ["barn", "shed"]
            assert rig.site.runner.pipeline.verdicts is restarted
        [alert] = rig.open_alerts("watcher failed")
        assert '"verdicts" failed, and was restarted' in alert.summary
        assert caplog.text.count("Traceback") == 1
        for _ in range(40):
            rig.wait(100)
        assert not rig.open_alerts("watcher failed")


def test_rules_that_fail_on_one_device_miss_nothing_of_the_others(rig, monkeypatch):
    breach = explain.breach
    monkeypatch.setattr(
        explain,
        "breach",
        lambda rule, part, source, *more: (fail if source.device == "odd" else breach)(
            rule, part, source, *more
        ),
    )
    with rig.started():
        read_together(rig, attic=40, barn=20, odd=20, shed=20)
        read_together(rig, attic=40, barn=40, odd=40, shed=40)
        assert devices(rig.open_alerts("rule")) == ["attic", "barn", "shed"]
        rig.wait(1)
        assert "readings of odd." in rig.open_alerts("watcher failed")[0].summary
        for _ in range(60):
            read_together(rig, attic=20, barn=40, odd=40, shed=20)
        assert devices(rig.open_alerts("rule")) == ["barn"]


def test_a_snapshot_that_cannot_be_saved_holds_up_no_alert(rig, monkeypatch):
    with rig.started(), monkeypatch.context() as patch:
        patch.setattr(Pipeline, "parts", fail)
        rig.wait(7 * 3600)
        read_together(rig, shed=40)
        assert rig.open_alerts("rule")


def test_a_damaged_snapshot_is_named_and_a_sensor_that_died_meanwhile_is_noticed(rig, tmp_path):
    with rig.started():
        for _ in range(10):
            rig.read("archive", age_s=86_400, imported=True, heat=20)
            read_together(rig, alive=20, dead=20)
    (tmp_path / "watchers.db").write_bytes(b"junk" * 2000)
    with rig.started():
        for _ in range(10):
            read_together(rig, alive=20)
        assert "watchers.set-aside" in rig.open_alerts("memory lost")[0].summary
        assert rig.waiting()[0].title == "Memory lost: Vedette"
        assert devices(rig.open_alerts("silent")) == ["dead"]
    assert (tmp_path / "watchers.set-aside").read_bytes() == b"junk" * 2000


def test_a_device_that_invents_series_is_named_and_leaves_room_for_others(rig, monkeypatch):
    monkeypatch.setenv("VEDETTE_MEMORY_MB", "100")
    with rig.started():
        series = rig.site.store.series
        with pytest.raises(LimitError):
            for number in range(3000):
                series.add(Series("runaway", f"metric {number}"))
        read_together(rig, newcomer=40)
        assert devices(rig.open_alerts("rule")) == ["newcomer"]
        assert "runaway metric 2700. Its device has 2,700" in rig.open_alerts("too many series")[0].summary
        with pytest.raises(LimitError):
            for number in range(3000):
                series.add(Series(f"device {number}", "heat"))
        rig.site.alerts.report("pump", "broken", "There is room for this.")
        assert len(series) == 3001 and rig.open_alerts("broken")


def test_a_flood_is_turned_away_before_a_few_readings_are(rig, monkeypatch):
    monkeypatch.setattr(intake, "MAX_BACKLOG", 10_000)
    with rig.started():
        id_ = rig.site.store.series.add(Series("flood", "noise"))
        flood = Parsed(Batch.of([id_] * 2000, [0] * 2000, [1] * 2000))
        with pytest.raises(BusyError):
            for _ in range(7):
                rig.site.intake.submit(flood, "").result()
        read_together(rig, shed=40)
        assert devices(rig.open_alerts("rule")) == ["shed"]


def test_the_audit_log_forgets_old_routine_and_nothing_that_people_did(rig, monkeypatch):
    monkeypatch.setattr(activity, "ROUTINE_KEPT", 2)
    with rig.started():
        log = rig.site.store.activity
        for number in range(5):
            for who, action in (("", "sent"), ("someone", activity.FAILED_SIGN_IN), ("kim", "shelved")):
                log.add(Act(number, who, action))
        log.trim()
        kept = {
            who: [act.time_ns for act in log.newest() if act.who == who] for who in ("", "someone", "kim")
        }
        assert kept == {"": [4, 3], "someone": [4, 3], "kim": [4, 3, 2, 1, 0]}
