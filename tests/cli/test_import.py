import shlex
import time
from contextlib import ExitStack

import pytest
from typer.testing import CliRunner

from tests.support.identities import SendingRig
from tests.support.pieces import in_pieces
from tests.support.servers import run
from vedette.cli.main import app
from vedette.core.records import Readings
from vedette.core.times import SECOND
from vedette.store import view
from vedette.store.journal import Journal

TWO_SCALES = "time,x,y,value\n2026-03-16T06:00:00Z,1,kg,5.5\n2026-03-16T06:00:00Z,2,kg,6.5\n"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("options", "stored"),
    [(["--device-column", "x", "--unit-column", "y"], ["kg,5.5", "kg,6.5"]), (["--keep-last"], [",6.5"])],
)
def test_readings_that_share_a_time_are_refused_until_an_option_settles_them(tmp_path, options, stored):
    (path := tmp_path / "scales.csv").write_text(TWO_SCALES)
    refused = run("import", path, "--data", data := tmp_path / "data")
    assert refused.returncode and "--device-column" in refused.stderr

    assert run("import", path, "--data", data, *options).returncode == 0
    out = tmp_path / "out.csv"
    assert run("export", out, "--data", data).returncode == 0
    lines = [line for line in sorted(out.read_text().splitlines()) if line.endswith(".5")]
    assert all(line.endswith(end) for line, end in zip(lines, stored, strict=True))


@pytest.mark.parametrize("is_running", [False, True])
def test_an_import_says_what_joined_and_offers_to_merge_what_may_have(tmp_path, is_running):
    rig, data = SendingRig(tmp_path / "data", ""), ["--data", str(tmp_path / "data")]
    rig.now_ns = time.time_ns() - 600 * SECOND
    rows = "".join(f"{rig.now_ns // SECOND - 3600 * hour},39.2,{60 + hour % 2}\n" for hour in range(9, 0, -1))
    (path := tmp_path / "cellar.csv").write_text(f"time,Temperature (°F),RH (%)\n{rows}")
    with ExitStack() as stack:
        stack.enter_context(rig.started())
        rig.report("cellar", "temperature", 4, unit="°C")
        rig.report("cellar", "humidity", 60, unit="%")
        if is_running:
            stack.enter_context(rig.site.running())
        else:
            stack.close()
        said = CliRunner().invoke(app, ["import", str(path), *data], catch_exceptions=False).stdout
        assert 'joined the live series "cellar temperature", converted from °F to °C' in said
        assert 'may be the past of "cellar humidity"' in said
        refused = CliRunner().invoke(app, ["merge", "cellar humidity", "cellar temperature", *data])
        assert "don't measure the same thing" in str(refused.exception)
        merged = CliRunner().invoke(app, shlex.split(said.splitlines()[-1])[1:], catch_exceptions=False)
        assert 'now goes on as "cellar humidity"' in merged.stdout
    with rig.started():
        assert rig.stored(rig.id_of("cellar", "temperature")) == [4] * 10
        assert len(rig.stored(rig.id_of("cellar", "humidity"))) == 10
    assert not list((tmp_path / "data/inbox").iterdir())


def test_an_import_that_is_cut_short_can_be_run_again(tmp_path, monkeypatch):
    rows = "".join(f"{1_700_000_000 + 60 * row},{row}\n" for row in reversed(range(100)))
    (path := tmp_path / "pond.csv").write_text(f"time,level\n{rows}")
    command = ["import", str(path), "--data", str(tmp_path / "data")]
    append, appended = Journal.append, []

    def fail_halfway(journal, *records, **options):
        appended.extend(record for record in records if isinstance(record, Readings))
        if len(appended) == 5:
            raise OSError("The disk is gone")
        return append(journal, *records, **options)

    monkeypatch.setattr(view, "LATE_AT_ONCE", 7)
    with in_pieces(10):
        with monkeypatch.context() as patch:
            patch.setattr(Journal, "append", fail_halfway)
            assert "The disk is gone" in str(CliRunner().invoke(app, command).exception)
        assert "Imported 100 readings" in CliRunner().invoke(app, command, catch_exceptions=False).stdout
    with (rig := SendingRig(tmp_path / "data", "")).started():
        assert rig.stored(rig.id_of("pond", "level")) == list(range(100))
        assert rig.site.store.history.counted()[1]["count"][rig.id_of("pond", "level")] == 100
    assert not list((tmp_path / "data/inbox").glob("*.npz"))
