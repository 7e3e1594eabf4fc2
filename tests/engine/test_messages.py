import asyncio
from concurrent.futures import ThreadPoolExecutor

import pytest

from vedette.core.errors import BusyError
from vedette.engine import intake, messages
from vedette.engine.settings import SeriesSettings, SiteSettings
from vedette.engine.site import open_site
from vedette.formats.dialects import Message
from vedette.store.folder import Folder


def at_site(folder, work):
    """The values that are stored once the work is done."""
    with open_site(Folder(folder)) as site, ThreadPoolExecutor(1) as thread:
        before = len(site.store.history.view.tail)
        thread.submit(asyncio.run, work(site)).result()
        return site.store.history.view.tail.values.tolist()[before:]


def test_messages_of_one_turn_share_a_commit_that_no_caller_can_cancel(tmp_path):
    async def work(site):
        first, second = (site.messages.take(Message("sensors/a/x", value)) for value in (b"1", b"2"))
        first.cancel()
        await second
        assert site.store.journal.position == 1

    assert at_site(tmp_path, work) == [1, 2]


def test_a_busy_intake_holds_messages_back_up_to_a_bound_and_loses_none(tmp_path, monkeypatch):
    monkeypatch.setattr(intake, "MAX_BACKLOG", -1)
    monkeypatch.setattr(messages, "MAX_WAITING", 1)
    monkeypatch.setattr(messages, "RETRY_S", 0.01)

    async def work(site):
        first = site.messages.take_values("a", {"x": 1})
        await asyncio.sleep(0.03)
        second = site.messages.take_values("a", {"x": 2})
        with pytest.raises(BusyError):
            site.messages.take_values("a", {"x": 3})
        assert not first.done()
        monkeypatch.undo()
        await second
        assert first.done()

    assert at_site(tmp_path, work) == [1, 2]


def test_a_power_on_value_is_known_for_one_after_a_restart(tmp_path):
    def sending(value):
        async def work(site):
            await site.messages.take_values("tank", {"probe": value}, units={"probe": "°C"})

        return work

    assert at_site(tmp_path, sending(4)) == [4]
    assert at_site(tmp_path, sending(85)) == []


def test_a_raw_value_is_not_impossible_if_the_series_has_a_scale(tmp_path):
    async def work(site):
        site.configure(SiteSettings(series=(SeriesSettings(device="scaled", scale=0.5),)))
        for device in ("scaled", "unscaled"):
            await site.messages.take_values(device, {"humidity": 130})

    assert at_site(tmp_path, work) == [65]
