import asyncio
from types import SimpleNamespace

from vedette.cluster import shared_map
from vedette.cluster.shared_map import CatchingUp
from vedette.core.errors import BusyError

KEY = "retained", "topic"


def test_a_copy_is_mended_only_once_its_own_changes_are_stored(monkeypatch):
    monkeypatch.setattr(shared_map, "SETTLE_S", 0)
    stored, refusals = {KEY: b"old"}, [BusyError("PostgreSQL is down.")]

    async def flush():
        stored[KEY] = b"held back"

    def load():
        if refusals:
            raise refusals.pop()
        return dict(stored)

    async def mended():
        done = asyncio.get_running_loop().create_future()
        CatchingUp(SimpleNamespace(flush=flush), load, done.set_result).begin()
        return await done

    assert asyncio.run(mended()) == {KEY: b"held back"}
