"""Finds a position in what a device says, and puts one into the device's own numbers."""

import math
from typing import Any, NamedTuple

import msgspec

from vedette.features.actuators.switching.positions import OFF, ON


def part_of(answer: bytes, path: str) -> Any:
    """Return the JSON at a path like `relays.0.ison`, or None. With no path, return all the text."""
    if not path:
        return answer.decode(errors="replace")
    try:
        found = msgspec.json.decode(answer)
        for step in path.split("."):
            found = found[int(step) if isinstance(found, list) else step]
    except (LookupError, TypeError, ValueError, RecursionError, msgspec.DecodeError):
        return None
    return found


def end_in(said: Any, on: str | None = None, off: str | None = None) -> int | None:
    """Return the end that a relay says it is at, or None if it says neither on nor off."""
    text = None if said is None else str(said).strip().casefold()
    if text in ((on.casefold(),) if on else ("on", "true", "1")):
        return ON
    return OFF if text in ((off.casefold(),) if off else ("off", "false", "0")) else None


class Scale(NamedTuple):
    """A device's own numbers for 0% and for 100%."""

    zero: float = OFF
    full: float = ON

    def number(self, position: int) -> float:
        return self.zero + (self.full - self.zero) * position / ON

    def text(self, position: int) -> str:
        """Write the position's number, with just enough decimals to tell one percent from the next."""
        decimals = max(0, math.ceil(math.log10(ON / abs(self.full - self.zero))))
        return f"{self.number(position):.{decimals}f}"

    def position(self, said: Any, slack: int = 0) -> int | None:
        """Return a number's position. One that is over `slack` percent past an end is an error code."""
        try:
            position = round((float(str(said)) - self.zero) / (self.full - self.zero) * ON)
        except (ValueError, OverflowError):
            return None
        return min(max(position, OFF), ON) if OFF - slack <= position <= ON + slack else None
