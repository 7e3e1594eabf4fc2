"""What the engine does for every specialist. tests/e2e/test_extensions.py has the rest, on a server."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.simulate import sound
from tests.support.sites import load_config, open_site
from tests.support.vibration import vibration, wav
from vedette.core.times import DAY, SECOND
from vedette.engine.events import BlockArrived
from vedette.features.specialists import raw_blocks
from vedette.features.specialists.raw_blocks import RawBlock, RawBlocks
from vedette.store.folder import Folder
from vedette.store.notes import load_note, save_note

NOW = 20_000 * DAY


@pytest.fixture
def now():
    return [NOW]


@pytest.fixture
def site(tmp_path, now):
    with open_site(Folder(tmp_path), lambda: now[0]) as opened:
        yield opened


def test_blocks_follow_a_clock_that_is_set_back(site, now):
    specialists = site.specialists

    async def send():
        for now[0] in (NOW, NOW - DAY):
            await specialists.take(BlockArrived("bearing", "pump", wav(vibration())))

    with ThreadPoolExecutor(1) as thread:
        thread.submit(asyncio.run, send()).result()
    specialists.close()
    assert [block.time_ns for block in specialists.raw.of("pump", 9, 0)] == [NOW, NOW - DAY]


@pytest.mark.parametrize(("asked", "kept"), [({}, 0), ({"keep_every": "1h"}, 2)])
def test_private_blocks_are_stored_only_if_asked_for_even_in_an_incident(site, tmp_path, now, asked, kept):
    clips = [
        sound.wav(sound.in_room(sound.smoke_alarm(cycles, rate=8000), rate=8000), 8000) for cycles in (1, 2)
    ]
    (config := tmp_path / "vedette.toml").write_text(
        '[[specialist]]\nuse = "sound"\n' + "".join(f'{key} = "{text}"' for key, text in asked.items())
    )

    async def send():
        for clip in clips:
            now[0] += 30 * SECOND
            await site.specialists.take(BlockArrived("sound", "hall", clip))

    site.configure(load_config(config))
    with ThreadPoolExecutor(1) as thread:
        thread.submit(asyncio.run, send()).result()
    assert len(site.alerts.open_incidents()) == 1
    assert len(site.specialists.raw.of("hall", 9, 0)) == kept


def test_devices_that_fell_silent_make_room_for_the_recent_blocks_of_others(site, monkeypatch):
    monkeypatch.setattr(raw_blocks, "RECENT_BYTES", 30)
    raw = RawBlocks(site.store, site.alerts, site.clock)
    for second, device in enumerate(["gone"] * 3 + ["here"] * 4):
        raw.offer(RawBlock("other", device, NOW + second * SECOND, bytes(10), {}), DAY)
    assert {device: len(blocks) for device, blocks in raw._recent.items()} == {"gone": 0, "here": 3}


def test_what_was_learned_follows_a_merge_and_goes_with_a_deletion(site, now):
    async def send():
        now[0] += SECOND
        await site.specialists.take(BlockArrived("bearing", "pump", wav(vibration())))

    def learned():
        return [load_note(site.store.database, f"specialist network {one}") for one in ("pump", "well")]

    save_note(site.store.database, "specialist network pump", b"peers")
    with ThreadPoolExecutor(1) as thread:
        thread.submit(asyncio.run, send()).result()
        site.identity.merge_device("pump", "well")
        assert learned() == [b"", b"peers"]
        thread.submit(asyncio.run, send()).result()
    assert [site.specialists.uses_of(one) for one in ("pump", "well")] == [[], ["bearing"]]
    site.identity.remove_device("well")
    assert learned() == [b"", b""] and site.specialists.uses_of("well") == []


def test_a_response_may_name_the_rule_of_a_specialist_that_has_no_entry(tmp_path):
    (config := tmp_path / "vedette.toml").write_text(
        '[[actuator]]\nname = "lamp"\non = { topic = "lamp", payload = "1" }\n'
        'off = { topic = "lamp", payload = "0" }\n[[response]]\nrule = "Smoke alarm"\nswitch = "lamp"'
    )
    assert {"Smoke alarm", "Bearing fault"} <= set(load_config(config).rule_names)
