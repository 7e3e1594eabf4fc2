"""Photos and other blocks, actuators, and what other sites forward."""

import secrets
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def _create(name: str, key: dict[str, Any], required: dict[str, Any], /, **optional: Any) -> None:
    op.create_table(
        name,
        *(sa.Column(column, type_, primary_key=True) for column, type_ in key.items()),
        *(sa.Column(column, type_, nullable=False) for column, type_ in required.items()),
        *(sa.Column(column, type_) for column, type_ in optional.items()),
    )


def upgrade() -> None:
    _describe_segments()
    _add_media()
    _add_sites()
    _create("drills", {"id": sa.Text}, {"drill": sa.Text})
    _create("inquiries", {"incident": sa.Text}, {"changed_ns": sa.BigInteger, "inquiry": sa.Text})


def _describe_segments() -> None:
    for column in (
        "first_series INTEGER NOT NULL DEFAULT 0",
        "last_series INTEGER NOT NULL DEFAULT 0",
        "kind TEXT NOT NULL DEFAULT 'readings'",
        "size BIGINT NOT NULL DEFAULT 0",
        "checksum BIGINT",
        "damaged_ns BIGINT",
    ):
        op.execute(f"ALTER TABLE segments ADD COLUMN {column}")
    op.execute("UPDATE segments SET last_series = (SELECT coalesce(max(id), 0) FROM series)")


def _add_sites() -> None:
    lasting = sa.text("kind IN ('Configured', 'Verdict', 'Marked')")
    op.create_index(
        "ix_journal_lasting", "journal", ["position"], sqlite_where=lasting, postgresql_where=lasting
    )
    _create("forwarded", {"id": sa.Text}, {"state": sa.Integer, "parcel": sa.BigInteger})
    _create("sites", {"name": sa.Text}, {"site": sa.LargeBinary})
    described = {"site": sa.Text, "there": sa.Text, "acknowledged": sa.Boolean}
    _create("adopted", {"id": sa.Text}, described, real=sa.Boolean)
    op.create_index("ix_adopted_site", "adopted", ["site"])


def _add_media() -> None:
    text, big = sa.Text, sa.BigInteger
    _create(
        "blocks",
        {"id": text},
        {"kind": text, "device": text, "time_ns": big, "place": text, "view": text, "content_type": text}
        | {"size": big, "digest": text, "stored_ns": big, "facts": text},
    )
    op.create_index("ix_blocks_time", "blocks", ["kind", "time_ns"])
    op.create_index("ix_blocks_device", "blocks", ["kind", "device", "time_ns"])
    op.create_index("ix_blocks_stored", "blocks", ["kind", "stored_ns", "size", "id"])
    _create("keeps", {"reason": text, "block": text}, {"label": text})
    op.create_index("ix_keeps_block", "keeps", ["block"])
    _create(
        "seals",
        {"device": text, "first": big},
        {"last": big} | dict.fromkeys(["says", "photo", "before", "after", "signature"], text),
    )
    op.create_index("ix_seals_photo", "seals", ["photo"])
    op.execute(
        sa.text("INSERT INTO meta VALUES ('evidence key', :key)").bindparams(key=secrets.token_bytes())
    )
