"""What is stored of the actuators between runs."""

from typing import Any

import msgspec
from msgspec import Struct

from vedette.features.actuators.switching.positions import OFF, ON
from vedette.features.actuators.switching.state import BoardMemory
from vedette.features.actuators.switching.stopwatch import StopwatchMark
from vedette.store.database import Database
from vedette.store.notes import load_json_note

NOTE = "actuators"


class Saved(Struct):
    board: BoardMemory = msgspec.field(default_factory=BoardMemory)
    away: list[dict[str, Any]] = []
    """The settings of actuators that are away, so they can be brought back if the settings lose them."""
    mark: StopwatchMark | None = None


def load_saved(database: Database) -> Saved:
    note: dict[str, Any] = load_json_note(database, NOTE, dict)
    for unit in note.get("board", {}).get("units", {}).values():
        _upgrade(unit)
    return msgspec.convert(note, Saved)


def _upgrade(unit: dict[str, Any]) -> None:
    """Version 0.2.0 knew only relays, and stored true or false in place of each position."""
    if "on" not in unit:
        return
    positions = {True: ON, False: OFF, None: None}
    unit["rehearsed"] = positions[unit.get("rehearsed")]
    for part in filter(None, (unit, unit.get("command"), unit.get("override"))):
        part["position"] = positions[part.pop("on")]


def names_away(note: bytes) -> set[str]:
    """Return the actuators that a stored note has out of their safe state."""
    return {one["name"] for one in msgspec.json.decode(note).get("away", ())}
