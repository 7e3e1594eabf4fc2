"""Builds the broker's state again from what its keeper has stored."""

import logging
from typing import Any

import msgspec

from vedette.connect.mqtt.keeper import Keeper, Part
from vedette.connect.mqtt.publications import Publication
from vedette.connect.mqtt.retention import Retention
from vedette.connect.mqtt.router import Router
from vedette.connect.mqtt.sessions import Note, SavedDelivery, SavedSession, Session, Subscription

log = logging.getLogger(__name__)

SessionKey = tuple[str, str]
"""A token's id and a client id. No token can reach another's session by using the same client id."""

_SHAPES: dict[Part, type] = {
    Part.RETAINED: Publication,
    Part.SESSION: SavedSession,
    Part.SUBSCRIPTION: Subscription,
    Part.DELIVERY: SavedDelivery,
    Part.UNRELEASED: bool,
}


async def restore(
    keeper: Keeper, retention: Retention, router: Router, note: Note, now_s: float
) -> dict[SessionKey, Session]:
    """Fill the retention and the router, and return the sessions. Those that were connected leave now."""
    stored = await keeper.load()
    sessions: dict[SessionKey, Session] = {}
    key: Any
    for key in sorted(stored, key=lambda key: (key[0] != Part.SESSION, key)):
        try:
            value: Any = msgspec.msgpack.decode(stored[key], type=_SHAPES[key[0]])
        except msgspec.DecodeError as error:
            log.warning("The broker leaves out a stored %s that it can't read: %s", key[0], error)
            keeper.drop(key)
            continue
        if key[0] == Part.RETAINED:
            retention.restore(value)
        elif key[0] == Part.SESSION:
            new = sessions[key[1:3]] = Session(value.caller, key[2], note, keeper)
            new.lifetime_s, new.left_s, new.will = value.lifetime_s, value.left_s or now_s, value.will
        elif (session := sessions.get(key[1:3])) is None:
            keeper.drop(key)
        elif key[0] == Part.DELIVERY:
            session.restore(key[3], value)
        elif key[0] == Part.UNRELEASED:
            session.unreleased.add(key[3])
        else:
            session.subscriptions[key[3]] = value  # So it is no change, and isn't written again.
            if router.subscribe(session, key[3], value) != value.qos:
                session.unsubscribe(key[3])
    return sessions
