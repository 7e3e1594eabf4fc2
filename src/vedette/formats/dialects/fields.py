"""What is remembered of each device and each of its keys, so that a name is looked into only once."""

from dataclasses import dataclass, field
from math import inf
from typing import Any

from vedette.formats.dialects.faults import UNKNOWN, PlausibleRange
from vedette.formats.dialects.keys import Kind


@dataclass(slots=True, eq=False)
class Field:
    metric: str
    kind: Kind = Kind.MEASURE
    inner: dict[str | int, "Field"] = field(default_factory=dict)
    series: int = -1
    unit: str = ""
    """The unit that its last reading stated."""
    quantity: PlausibleRange = UNKNOWN
    low: float = inf
    high: float = -inf
    """A number between these needs no closer look. None is, until the field has its series."""
    last: float | None = None
    before: float | None = None
    """The last two readings."""
    text: str | None = None
    text_ns: int = 0
    is_repeated: bool = False
    """Whether the text was last said, at `text_ns`, as a repeat that was not passed on."""


@dataclass(slots=True, eq=False)
class DeviceFields:
    name: str
    root: Field = field(default_factory=lambda: Field(""))
    fields: dict[str, Field] = field(default_factory=dict)
    """The device's fields, by metric."""
    texts: int = 0
    """How many of the fields have held text."""
    unset_clock: float | None = None
    """Its latest timestamp as sent, while its clock is not set."""
    notes: dict[Any, Any] = field(default_factory=dict)
    """Whatever the device's dialect wants to remember."""
