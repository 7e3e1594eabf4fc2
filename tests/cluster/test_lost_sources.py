import asyncio
from concurrent.futures import Future

import pytest

from vedette.cluster.postgres import LostError
from vedette.core.batch import Batch, Parsed
from vedette.store.submissions import Submissions


def test_a_source_is_not_kept_waiting_by_a_partition_that_is_lost():
    def submit(*_):
        tries.append(refused := Future())
        refused.set_exception(LostError("It is changing hands.") if len(tries) == 1 else AssertionError())
        return refused

    async def store():
        Submissions(submit).add(Parsed(Batch.empty()), {}, False, done := asyncio.Future())
        await done

    tries = []
    with pytest.raises(LostError):
        asyncio.run(store())
