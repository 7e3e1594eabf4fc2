"""The first catalog."""

import secrets
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def _create(name: str, key: dict[str, Any], required: dict[str, Any], /, **optional: Any) -> sa.Table:
    return op.create_table(
        name,
        *(sa.Column(column, type_, primary_key=True) for column, type_ in key.items()),
        *(sa.Column(column, type_, nullable=False) for column, type_ in required.items()),
        *(sa.Column(column, type_) for column, type_ in optional.items()),
    )


def upgrade() -> None:
    text, small, big, flag, blob = sa.Text, sa.Integer, sa.BigInteger, sa.Boolean, sa.LargeBinary
    meta = _create("meta", {"name": text}, {"value": blob})
    _create("positions", {"consumer": text}, {"position": big})
    _create(
        "journal",
        {"position": small},
        {"written_ns": big, "kind": text, "version": small, "readings": small, "body": blob},
    )
    _create(
        "series",
        {"id": small},
        dict.fromkeys(["device", "metric", "tags", "unit", "title", "device_title"], text),
    )
    _create("settings", {"section": text, "key": text}, {"entry": text})
    _create(
        "strikes",
        {"id": small},
        {"series": small, "start_ns": big, "end_ns": big, "reason": text, "who": text, "created_ns": big},
    )
    _create("states", {"device": text, "name": text, "time_ns": big}, {"text": text})
    _create(
        "segments",
        {"name": text},
        {"position": big, "readings": big, "first_ns": big, "last_ns": big},
        retired_ns=big,
    )
    _create(
        "alerts",
        {"id": text},
        {"series": small, "time_ns": big, "finding": text, "accepted": flag, "acknowledged": flag},
        ended_ns=big,
        real=flag,
        name=text,
        suggestion=text,
        incident=text,
    )
    _create("incidents", {"id": text}, {"opened_ns": big, "active": flag, "incident": text})
    _create(
        "signoffs",
        {"id": small},
        dict.fromkeys(["place", "device", "first_day", "last_day", "who", "note", "digest"], text)
        | {"time_ns": big, "until_ns": big},
    )
    _create("users", {"name": text}, {"role": text, "password": text})
    _create("outbox", {"id": small}, {"channel": text, "notice": text})
    _create(
        "activity",
        {"id": small},
        {"time_ns": big, "who": text, "action": text, "detail": text},
        incident=text,
    )
    _create(
        "tokens",
        {"id": text},
        {"digest": text, "use": text, "role": text, "name": text, "created_ns": big},
        device=text,
        expires_ns=big,
    )
    for table, columns in {
        "alerts": ["time_ns", "ended_ns", "name", "incident"],
        "incidents": ["opened_ns", "active"],
        "activity": ["incident"],
    }.items():
        for column in columns:
            op.create_index(f"ix_{table}_{column}", table, [column])
    op.create_index("ix_tokens_digest", "tokens", ["digest"], unique=True)
    op.bulk_insert(
        meta,
        [
            {"name": "site", "value": secrets.token_hex(8).encode()},
            {"name": "signing key", "value": secrets.token_bytes(32)},
        ],
    )
