import asyncio
from concurrent.futures import Future

from vedette.core.batch import Batch, Parsed
from vedette.core.errors import BusyError
from vedette.store import submissions


def test_a_batch_that_is_tried_again_holds_later_answers_back_and_undoes_no_later_change(monkeypatch):
    monkeypatch.setattr(submissions, "RETRY_S", 0)

    async def work():
        tries = asyncio.Queue()

        def submit(parsed, changes, patient):
            tries.put_nowait((parsed.batch.values.tolist(), changes, safe := Future()))
            return safe

        pending, first, second = submissions.Submissions(submit), asyncio.Future(), asyncio.Future()
        pending.add(Parsed(Batch.of([0], [1], [1])), {("a",): "old", ("b",): "only"}, True, first)
        pending.add(Parsed(Batch.of([0], [2], [2])), {("a",): "new"}, True, second)
        (await tries.get())[2].set_exception(BusyError("full"))
        (await tries.get())[2].set_result(1)
        values, changes, safe = await tries.get()
        assert (values, changes) == ([1], {("a",): "new", ("b",): "only"})
        assert pending.is_stalled and not first.done() and not second.done()
        safe.set_result(2)
        await asyncio.gather(first, second)
        assert tries.empty() and not pending.is_stalled

    asyncio.run(asyncio.wait_for(work(), 60))
