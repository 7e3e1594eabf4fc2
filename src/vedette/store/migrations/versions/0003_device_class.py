"""The class, units and fate of series, further names of devices, owners of tokens, and withdrawn alerts."""

import time

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

# The audit log says who made each token. Those who have signed in other than by a link are or were users.
_OWNERS = """
    UPDATE {0}tokens SET owner = coalesce((
        SELECT min(who) FROM {0}activity
        WHERE action = 'created a token' AND substr(detail, 1, length(tokens.id)) = tokens.id AND who IN (
            SELECT who FROM {0}activity WHERE action = 'signed in' AND substr(who, 1, 11) != 'link token '
        )
    ), (SELECT name FROM {0}users WHERE tokens.use = 'session' AND users.name = tokens.name), '')
"""


def _add_owners() -> None:
    """Add owners to tokens. A cluster's are in its common schema, upgraded with the first partition."""
    connection = op.get_bind()
    for schema in [None] if connection.dialect.name == "sqlite" else [None, "vedette"]:
        if all(column["name"] != "owner" for column in sa.inspect(connection).get_columns("tokens", schema)):
            owner = sa.Column("owner", sa.Text, nullable=False, server_default="")
            op.add_column("tokens", owner, schema=schema)
            op.execute(_OWNERS.format(f"{schema}." if schema else ""))


def upgrade() -> None:
    _add_owners()
    for name in ("device_class", "unit_origin", "sent_unit"):
        op.add_column("series", sa.Column(name, sa.Text, nullable=False, server_default=""))
    op.add_column("series", sa.Column("fate", sa.Text))
    op.add_column("series", sa.Column("written_as", sa.Text))
    op.add_column("series", sa.Column("is_imported", sa.Integer, nullable=False, server_default="0"))
    op.execute("UPDATE series SET sent_unit = unit")
    op.create_table(
        "routes", sa.Column("name", sa.Text, primary_key=True), sa.Column("device", sa.Text, nullable=False)
    )
    op.add_column("alerts", sa.Column("withdrawn", sa.Text))
    op.add_column("signoffs", sa.Column("series", sa.JSON))
    op.add_column("signoffs", sa.Column("zone", sa.Text))
    op.create_table(
        "last_states",
        sa.Column("device", sa.Text, primary_key=True),
        sa.Column("name", sa.Text, primary_key=True),
        sa.Column("time_ns", sa.BigInteger, nullable=False),
        sa.Column("text", sa.Text, nullable=False),
    )
    op.add_column("journal", sa.Column("broker_position", sa.Integer))
    op.add_column("journal", sa.Column("broker_body", sa.LargeBinary))
    op.create_table(
        "broker_log",
        sa.Column("position", sa.Integer, primary_key=True),
        sa.Column("body", sa.LargeBinary, nullable=False),
    )
    op.create_table(
        "number_fields",
        *(sa.Column(name, sa.Text, primary_key=True) for name in ("measurement", "tags", "name")),
        *(sa.Column(name, sa.Text, nullable=False) for name in ("kind", "series", "unit")),
    )
    op.create_table(
        "text_fields",
        sa.Column("measurement", sa.Text, primary_key=True),
        sa.Column("tags", sa.Text, nullable=False),
        *(sa.Column(name, sa.Text, primary_key=True) for name in ("name", "device", "state")),
    )
    # A strike that ends in the future would hide the readings that are yet to come.
    ending = sa.text("UPDATE strikes SET end_ns = :now_ns WHERE end_ns > :now_ns")
    op.execute(ending.bindparams(sa.bindparam("now_ns", time.time_ns(), sa.BigInteger)))
