"""The catalog's tables as they are today. Every change needs a migration in `migrations/versions`."""

from collections.abc import Mapping, Sequence
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from vedette.core.errors import StoreError
from vedette.store.database import Database

REVISION = "0003"

metadata = sa.MetaData()


def _required(name: str, type_: Any, **options: Any) -> sa.Column[Any]:
    return sa.Column(name, type_, nullable=False, **options)


meta = sa.Table(
    "meta",
    metadata,
    _required("name", sa.Text, primary_key=True),
    _required("value", sa.LargeBinary),
)

positions = sa.Table(
    "positions",
    metadata,
    _required("consumer", sa.Text, primary_key=True),
    _required("position", sa.BigInteger),
)

# What people said can't be learned again from the history, so it is never trimmed. As text, since a
# partial index serves only a query that has the very same condition.
IS_LASTING = sa.text("kind IN ('Configured', 'Verdict', 'Marked')")

journal = sa.Table(
    "journal",
    metadata,
    _required("position", sa.Integer, primary_key=True),
    _required("written_ns", sa.BigInteger),
    _required("kind", sa.Text),
    _required("version", sa.Integer),
    _required("readings", sa.Integer),
    _required("body", sa.LargeBinary),
    sa.Column("broker_position", sa.Integer),
    sa.Column("broker_body", sa.LargeBinary),
    sa.Index("ix_journal_lasting", "position", sqlite_where=IS_LASTING, postgresql_where=IS_LASTING),
)

series = sa.Table(
    "series",
    metadata,
    _required("id", sa.Integer, primary_key=True),
    _required("device", sa.Text),
    _required("metric", sa.Text),
    _required("tags", sa.Text),
    _required("unit", sa.Text),
    _required("title", sa.Text),
    _required("device_title", sa.Text),
    *(_required(name, sa.Text, server_default="") for name in ("device_class", "unit_origin", "sent_unit")),
    sa.Column("written_as", sa.Text),
    _required("is_imported", sa.Integer, server_default="0"),
    sa.Column("fate", sa.Text),
)

# The further names under which a device may report.
routes = sa.Table(
    "routes",
    metadata,
    _required("name", sa.Text, primary_key=True),
    _required("device", sa.Text),
)

broker_log = sa.Table(
    "broker_log",
    metadata,
    _required("position", sa.Integer, primary_key=True),
    _required("body", sa.LargeBinary),
)

states = sa.Table(
    "states",
    metadata,
    _required("device", sa.Text, primary_key=True),
    _required("name", sa.Text, primary_key=True),
    _required("time_ns", sa.BigInteger, primary_key=True),
    _required("text", sa.Text),
)

# What was last said of each state, though it was no change. A late state must not outlast it.
last_states = sa.Table(
    "last_states",
    metadata,
    _required("device", sa.Text, primary_key=True),
    _required("name", sa.Text, primary_key=True),
    _required("time_ns", sa.BigInteger),
    _required("text", sa.Text),
)

# Under which measurement, tags and field each series and state was written as line protocol.
number_fields = sa.Table(
    "number_fields",
    metadata,
    *(_required(name, sa.Text, primary_key=True) for name in ("measurement", "tags", "name")),
    *(_required(name, sa.Text) for name in ("kind", "series", "unit")),
)

text_fields = sa.Table(
    "text_fields",
    metadata,
    _required("measurement", sa.Text, primary_key=True),
    _required("tags", sa.Text),
    *(_required(name, sa.Text, primary_key=True) for name in ("name", "device", "state")),
)

segments = sa.Table(
    "segments",
    metadata,
    _required("name", sa.Text, primary_key=True),
    _required("position", sa.BigInteger),
    _required("readings", sa.BigInteger),
    _required("first_ns", sa.BigInteger),
    _required("last_ns", sa.BigInteger),
    sa.Column("retired_ns", sa.BigInteger),
    _required("first_series", sa.Integer),
    _required("last_series", sa.Integer),
    _required("kind", sa.Text),
    _required("size", sa.BigInteger),
    sa.Column("checksum", sa.BigInteger),
    sa.Column("damaged_ns", sa.BigInteger),
)

alerts = sa.Table(
    "alerts",
    metadata,
    _required("id", sa.Text, primary_key=True),
    _required("series", sa.Integer),
    _required("time_ns", sa.BigInteger, index=True),
    _required("finding", sa.Text),
    sa.Column("ended_ns", sa.BigInteger, index=True),
    _required("accepted", sa.Boolean),
    _required("acknowledged", sa.Boolean),
    sa.Column("real", sa.Boolean),
    sa.Column("name", sa.Text, index=True),
    sa.Column("suggestion", sa.Text),
    sa.Column("incident", sa.Text, index=True),
    sa.Column("withdrawn", sa.Text),
)

incidents = sa.Table(
    "incidents",
    metadata,
    _required("id", sa.Text, primary_key=True),
    _required("opened_ns", sa.BigInteger, index=True),
    _required("active", sa.Boolean, index=True),
    _required("incident", sa.Text),
)

drills = sa.Table(
    "drills",
    metadata,
    _required("id", sa.Text, primary_key=True),
    _required("drill", sa.Text),
)

outbox = sa.Table(
    "outbox",
    metadata,
    _required("id", sa.Integer, primary_key=True),
    _required("channel", sa.Text),
    _required("notice", sa.Text),
)

activity = sa.Table(
    "activity",
    metadata,
    _required("id", sa.Integer, primary_key=True),
    _required("time_ns", sa.BigInteger),
    _required("who", sa.Text),
    _required("action", sa.Text),
    _required("detail", sa.Text),
    sa.Column("incident", sa.Text, index=True),
)

settings = sa.Table(
    "settings",
    metadata,
    _required("section", sa.Text, primary_key=True),
    _required("key", sa.Text, primary_key=True),
    _required("entry", sa.Text),
)

strikes = sa.Table(
    "strikes",
    metadata,
    _required("id", sa.Integer, primary_key=True),
    _required("series", sa.Integer),
    _required("start_ns", sa.BigInteger),
    _required("end_ns", sa.BigInteger),
    _required("reason", sa.Text),
    _required("who", sa.Text),
    _required("created_ns", sa.BigInteger),
)

signoffs = sa.Table(
    "signoffs",
    metadata,
    _required("id", sa.Integer, primary_key=True),
    *(
        _required(name, sa.Text)
        for name in ("place", "device", "first_day", "last_day", "who", "note", "digest")
    ),
    _required("time_ns", sa.BigInteger),
    _required("until_ns", sa.BigInteger),
    sa.Column("series", sa.JSON),
    sa.Column("zone", sa.Text),
)

blocks = sa.Table(
    "blocks",
    metadata,
    _required("id", sa.Text, primary_key=True),
    _required("kind", sa.Text),
    _required("device", sa.Text),
    _required("time_ns", sa.BigInteger),
    *(_required(name, sa.Text) for name in ("place", "view", "content_type")),
    _required("size", sa.BigInteger),
    _required("digest", sa.Text),
    _required("stored_ns", sa.BigInteger),
    _required("facts", sa.Text),
    sa.Index("ix_blocks_time", "kind", "time_ns"),
    sa.Index("ix_blocks_device", "kind", "device", "time_ns"),
    sa.Index("ix_blocks_stored", "kind", "stored_ns", "size", "id"),
)

keeps = sa.Table(
    "keeps",
    metadata,
    _required("reason", sa.Text, primary_key=True),
    _required("block", sa.Text, primary_key=True, index=True),
    _required("label", sa.Text),
)

seals = sa.Table(
    "seals",
    metadata,
    _required("device", sa.Text, primary_key=True),
    _required("first", sa.BigInteger, primary_key=True),
    _required("last", sa.BigInteger),
    _required("says", sa.Text),
    _required("photo", sa.Text, index=True),
    *(_required(name, sa.Text) for name in ("before", "after", "signature")),
)

users = sa.Table(
    "users",
    metadata,
    _required("name", sa.Text, primary_key=True),
    _required("role", sa.Text),
    _required("password", sa.Text),
)

tokens = sa.Table(
    "tokens",
    metadata,
    _required("id", sa.Text, primary_key=True),
    _required("digest", sa.Text, index=True, unique=True),
    _required("use", sa.Text),
    _required("role", sa.Text),
    sa.Column("device", sa.Text),
    _required("name", sa.Text),
    _required("created_ns", sa.BigInteger),
    sa.Column("expires_ns", sa.BigInteger),
    _required("owner", sa.Text, server_default=""),
)

inquiries = sa.Table(
    "inquiries",
    metadata,
    sa.Column("incident", sa.Text, primary_key=True),
    _required("changed_ns", sa.BigInteger),
    _required("inquiry", sa.Text),
)

forwarded = sa.Table(
    "forwarded",
    metadata,
    _required("id", sa.Text, primary_key=True),
    _required("state", sa.Integer),
    _required("parcel", sa.BigInteger),
)

sites = sa.Table(
    "sites",
    metadata,
    _required("name", sa.Text, primary_key=True),
    _required("site", sa.LargeBinary),
)

adopted = sa.Table(
    "adopted",
    metadata,
    _required("id", sa.Text, primary_key=True),
    _required("site", sa.Text, index=True),
    _required("there", sa.Text),
    _required("acknowledged", sa.Boolean),
    sa.Column("real", sa.Boolean),
)


def put(connection: sa.Connection, table: sa.Table, **row: Any) -> None:
    """Insert a row, or replace the one with its key."""
    put_all(connection, table, [row])


def put_all(
    connection: sa.Connection, table: sa.Table, rows: Sequence[Mapping[str, Any]], only: tuple[str, ...] = ()
) -> None:
    """Insert the rows. Where a key is there already, replace all other columns, or `only` those."""
    if rows:
        connection.execute(_upsert(connection.dialect.name, table, only), rows)


@cache
def _upsert(dialect: str, table: sa.Table, only: tuple[str, ...]) -> sa.Insert:
    new = import_module(f"sqlalchemy.dialects.{dialect}").insert(table)
    replaced = only or [column.name for column in table.c if not column.primary_key]
    statement: sa.Insert = new.on_conflict_do_update(
        index_elements=list(table.primary_key), set_={name: new.excluded[name] for name in replaced}
    )
    return statement


def meta_value(connection: sa.Connection, name: str) -> bytes:
    return connection.scalar(sa.select(meta.c.value).where(meta.c.name == name)) or b""


def is_current(database: Database) -> bool:
    with database.read() as connection:
        if not sa.inspect(connection).has_table("alembic_version"):
            return False
        return bool(connection.scalar(sa.text("SELECT version_num FROM alembic_version")) == REVISION)


def migrate(database: Database, copy_of: Path | None = None) -> None:
    """Bring the catalog up to date, in one transaction."""
    if is_current(database):
        return
    with database.write() as connection:
        upgrade(connection, copy_of or database.path)


def upgrade(connection: sa.Connection, path: Path, stamp: str | None = None) -> None:
    """Run the migrations that are due. `stamp` is the revision of a catalog that may not record its own."""
    from alembic import command, config, util  # Slow to import, and seldom needed.

    setup = config.Config(attributes={"connection": connection})
    setup.set_main_option("script_location", str(Path(__file__).with_name("migrations")).replace("%", "%%"))
    try:
        if stamp:
            command.stamp(setup, stamp)
        command.upgrade(setup, "head")
    except util.CommandError as error:
        raise StoreError(
            f"{path} was written by a newer Vedette. Upgrade Vedette. Nothing was changed."
        ) from error
