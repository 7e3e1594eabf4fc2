"""A catalog as release 0.2.0 left it: before series had a device class."""

from contextlib import closing
from pathlib import Path

import pytest
from alembic import command, config

from vedette.core.series import Series
from vedette.store import catalog, schema
from vedette.store.database import Database
from vedette.store.folder import FORMAT, Folder
from vedette.store.store import own_store, read_store

PROBE = Series("bed", "probe", (), "%", "Probe", "Raised bed")


@pytest.fixture
def folder(tmp_path):
    folder = Folder(tmp_path)
    (tmp_path / "FORMAT").write_text("2\n")
    with closing(Database(folder.catalog)) as database, database.write() as connection:
        setup = config.Config(attributes={"connection": connection})
        setup.set_main_option("script_location", str(Path(schema.__file__).with_name("migrations")))
        command.upgrade(setup, "0002")
        connection.exec_driver_sql(
            "INSERT INTO series VALUES (0, 'bed', 'probe', '[]', '%', 'Probe', 'Raised bed')"
        )
    return folder


def test_its_series_are_kept_and_once_owned_the_folder_says_that_it_is_newer(folder):
    with read_store(folder) as stored:
        assert list(stored.series) == [PROBE]
    assert folder.check() == 2
    with own_store(folder) as store:
        assert list(store.series) == [PROBE]
    assert folder.check() == FORMAT > 2


def test_a_class_is_stored_and_outlasts_a_description_without_one(folder):
    with own_store(folder) as store:
        store.series.describe(Series("bed", "probe", device_class="moisture"))
        store.series.describe(PROBE)
        with store.series.saving() as changed, store.database.write() as connection:
            catalog.put_series(connection, changed)
    with read_store(folder) as stored:
        assert (stored.series[0].device_class, stored.series[0].title) == ("moisture", "Probe")


def test_the_audit_log_tells_whose_the_tokens_are(folder):
    tokens = [("a1", "api", "Script"), ("b2", "api", "owner"), ("c3", "session", "owner")]
    tokens += [("d4", "session", "link token e5")]
    acts = [("leaver", "signed in", ""), ("leaver", "created a token", "a1, admin")]
    acts += [("link token e5", "signed in", ""), ("link token e5", "created a token", "b2, admin")]
    with closing(Database(folder.catalog)) as database, database.write() as connection:
        connection.exec_driver_sql("INSERT INTO users VALUES ('owner', 'admin', '')")
        connection.exec_driver_sql(
            "INSERT INTO tokens (id, digest, use, role, name, created_ns) VALUES (?, ?, ?, 'admin', ?, 0)",
            [(id_, id_, *rest) for id_, *rest in tokens],
        )
        connection.exec_driver_sql(
            "INSERT INTO activity (time_ns, who, action, detail) VALUES (0, ?, ?, ?)", acts
        )
    with own_store(folder) as store:
        owners = {token.id: token.grant.user for token in store.tokens.all(0)}
    assert owners == {"a1": "leaver", "b2": "", "c3": "owner", "d4": ""}
