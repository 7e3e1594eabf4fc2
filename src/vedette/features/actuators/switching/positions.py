"""Every actuator has a position, in whole percent. A relay is one that takes only the two ends."""

from typing import Annotated, Literal

from msgspec import Meta

OFF, ON = 0, 100

Percent = Annotated[int, Meta(ge=OFF, le=ON)]
State = Literal["on", "off"] | Percent
"""A position as people give it."""


def position_of(state: State) -> int:
    return state if isinstance(state, int) else ON if state == "on" else OFF


def word(position: int) -> Literal["on", "off"]:
    return "on" if position else "off"


def phrase(state: State, switch: str = "switch", move: str = "move") -> str:
    """Word a change, like "switch on" or "move to 40%", with the given forms of the two verbs."""
    return f"{move} to {state}%" if isinstance(state, int) else f"{switch} {state}"
