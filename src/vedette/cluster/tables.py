"""The tables by which a cluster's processes agree. Each partition also has a catalog, in its own schema."""

import sqlalchemy as sa

from vedette.store import schema, snapshots

COMMON = "vedette"
SHARED = schema.meta, schema.users, schema.tokens, schema.activity
"""Of a catalog's tables, these are also in the common schema, for the cluster as a whole."""

metadata = sa.MetaData(schema=COMMON)

workers = sa.Table(
    "workers",
    metadata,
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("address", sa.Text, nullable=False),
    sa.Column("renewed", sa.DateTime(timezone=True), nullable=False),
)

# Each write to a partition locks its row here, so what changes often has a table of its own.
leases = sa.Table(
    "leases",
    metadata,
    sa.Column("partition", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("worker", sa.Text),
    sa.Column("token", sa.BigInteger, nullable=False, default=0),
)

progress = sa.Table(
    "progress",
    metadata,
    sa.Column("partition", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("wanted_by", sa.Text),
    *(
        sa.Column(name, sa.BigInteger, nullable=False, default=0)
        for name in ("token", "revision", "sequence", "backlog")
    ),
    sa.Column("load", sa.Double, nullable=False, default=0),
)

homes = sa.Table(
    "homes",
    metadata,
    sa.Column("device", sa.Text, primary_key=True),
    sa.Column("partition", sa.Integer, nullable=False),
)

# As SQLite's, as far as the catalog's queries use them: paths of one step, and lists of texts.
_JSON_EXTRACT = rf"""
    CREATE FUNCTION {COMMON}.json_extract(document text, path text) RETURNS text IMMUTABLE LANGUAGE sql AS $$
        SELECT CASE jsonb_typeof(part) WHEN 'boolean' THEN part::boolean::int::text ELSE part #>> '{{}}' END
        FROM (SELECT replace(document, '\u0000', '\ufffd')::jsonb -> substr(path, 3) AS part) AS found
    $$
"""
_JSON_EACH = f"""
    CREATE FUNCTION {COMMON}.json_each(list text) RETURNS TABLE (value text) IMMUTABLE LANGUAGE sql AS $$
        SELECT json_array_elements_text(list::json)
    $$
"""


def schema_of(partition: int) -> str:
    return f"{COMMON}_{partition}"


def enter(connection: sa.Connection, name: str) -> None:
    """Have tables without a schema be that one's, for the rest of the transaction."""
    connection.exec_driver_sql(f"SET LOCAL search_path = {name}")


def create_tables(connection: sa.Connection, partitions: int) -> None:
    catalog = [*schema.metadata.sorted_tables, snapshots.TABLE]
    for name, tables in {COMMON: SHARED, **{schema_of(n): catalog for n in range(partitions)}}.items():
        connection.execute(sa.schema.CreateSchema(name))
        copies = sa.MetaData()
        for table in tables:
            for column in table.to_metadata(copies, name).c:
                if isinstance(column.type, sa.Integer):  # All of SQLite's have 64 bits.
                    column.type = sa.BigInteger()
        copies.create_all(connection, checkfirst=False)
        if name != COMMON:
            connection.exec_driver_sql(f"ALTER TABLE {name}.drills ADD COLUMN rowid bigserial")
    metadata.create_all(connection, checkfirst=False)
    connection.exec_driver_sql(_JSON_EXTRACT)
    connection.exec_driver_sql(_JSON_EACH)
    for table in (leases, progress):
        connection.execute(sa.insert(table), [{"partition": number} for number in range(partitions)])
