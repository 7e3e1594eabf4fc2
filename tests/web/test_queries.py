import asyncio
from types import SimpleNamespace

import pytest

from vedette.core.errors import BusyError, InputError, LimitError
from vedette.web.queries import AT_ONCE, Queries

ENDLESS = "SELECT sum(hash(range)) FROM range(1000000000000000)"


def caller(stays_s=600.0):
    async def receive():
        await asyncio.sleep(stays_s)
        return {"type": "http.disconnect"}

    return SimpleNamespace(receive=receive)


def asking(sql):
    return lambda allowance: allowance.connection.execute(sql).fetchall()


@pytest.mark.parametrize("fresh", [True, False])
def test_a_query_is_stopped_when_time_is_up_and_the_next_one_runs(fresh):
    queries = Queries(seconds=0.5)
    with pytest.raises(LimitError, match=r"0\.5 seconds"):
        asyncio.run(queries.run(caller(), asking(ENDLESS), fresh))
    queries.seconds = 30
    assert asyncio.run(queries.run(caller(), asking("SELECT 1"), fresh)) == [(1,)]


def test_a_query_is_stopped_when_its_caller_hangs_up():
    with pytest.raises(InputError, match="hung up"):
        asyncio.run(Queries().run(caller(0.2), asking(ENDLESS)))


def test_memory_is_limited():
    with pytest.raises(LimitError, match="16 MiB"):
        asyncio.run(Queries(memory_mib=16).run(caller(), asking("SELECT list(range) FROM range(100000000)")))


def test_only_a_few_run_at_once():
    async def crowd():
        queries = Queries()
        running = [asyncio.create_task(queries.run(caller(1), asking(ENDLESS))) for _ in range(AT_ONCE)]
        await asyncio.sleep(0.05)
        queries.seconds = 0.1
        with pytest.raises(BusyError):
            await queries.run(caller(), asking("SELECT 1"))
        await asyncio.gather(*running, return_exceptions=True)

    asyncio.run(crowd())
