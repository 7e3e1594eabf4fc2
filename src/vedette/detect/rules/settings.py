"""How a rule is written."""

from msgspec import field

from vedette.core.findings import Severity
from vedette.core.settings import Duration, Section


class Rule(Section, frozen=True, kw_only=True):
    name: str
    device: str = "*"
    metric: str = "*"
    above: float | None = None
    below: float | None = None
    for_: Duration = field(default=Duration("0s"), name="for")
    severity: Severity = "alarm"
