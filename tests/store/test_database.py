from contextlib import closing

import pytest

from vedette.store.database import Database, execute_many


@pytest.mark.parametrize("count", [0, 63, 64, 200])
def test_many_rows_are_all_written_in_order(count, tmp_path):
    rows = [(number % 50, f"text {number}") for number in range(count)]
    put = "INSERT INTO kept (key, text) VALUES (?, ?) ON CONFLICT (key) DO UPDATE SET text = excluded.text"
    with closing(Database(tmp_path / "test.db")) as database, database.write() as connection:
        connection.exec_driver_sql("CREATE TABLE kept (key INTEGER PRIMARY KEY, text TEXT)")
        execute_many(connection, put, rows)
        assert dict(connection.exec_driver_sql("SELECT * FROM kept").all()) == dict(rows)
