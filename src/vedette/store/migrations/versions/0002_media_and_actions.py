"""Photos and other blocks, actuators, and what other sites forward."""

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    pass
