"""What watchers say."""

from typing import Literal, get_args

from msgspec import Struct

Change = Literal["began", "ended", "accepted"]
"""`accepted` ends a condition that never went away and has become the new normal."""

Severity = Literal["minor", "warning", "alarm", "critical"]
"""Minor things wait for the daily digest. Learned alerts are warnings, and a rule's an alarm by default."""


def rank(severity: Severity | None) -> int:
    return 0 if severity is None else 1 + get_args(Severity).index(severity)


class Finding(Struct, frozen=True):
    """A condition began or is over. A watcher has at most one open condition per series and kind."""

    watcher: str
    series: int
    kind: str
    change: Change
    time_ns: int
    index: int = -1
    """The position in its batch of the reading that showed it, or -1 if no reading did."""
    summary: str = ""
    """One or two plain sentences with the numbers. Needed when a condition begins."""
    evidence: dict[str, float] = {}
    """Finite numbers behind the summary. `value`, `low` and `high` are the reading and its usual range."""
    severity: Severity = "warning"
    rule: str = ""
    """The name of the rule that was broken. Empty for what was learned."""
    label: str = ""
    """The class that a model saw."""
