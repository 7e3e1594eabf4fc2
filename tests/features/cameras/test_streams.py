"""Sharing live video, and admitting its viewers."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from types import SimpleNamespace

import pytest
from PIL import Image

from tests.support.cameras import room, size_of
from vedette.core.errors import BusyError
from vedette.core.partitions import Partitions
from vedette.features.cameras.admission import QUALITIES, Admission
from vedette.features.cameras.streams import VideoStreams
from vedette.features.cameras.web import video_routes as video
from vedette.vision.frames import Frame

HIGH, MIDDLE, LOW = QUALITIES


def on_a_loop(coroutine):
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(asyncio.run, asyncio.wait_for(coroutine, 60)).result()


def crowd(admission):
    """The quality after each viewer who is let in."""
    qualities = []
    while admission.admits(len(qualities)):
        admission.adapt(len(qualities) + 1)
        qualities.append(admission.quality)
    return qualities


def test_quality_drops_first_and_then_viewers_are_refused():
    assert crowd(Admission()) == [HIGH] * 2 + [MIDDLE] * 9 + [LOW] * 45


def test_the_cap_follows_the_background_load_and_the_first_viewer_always_gets_in():
    assert [len(crowd(Admission(background=load))) for load in (0, 0.5, 1)] == [56, 23, 1]


def test_a_moment_of_load_refuses_nobody_and_quality_does_not_flap():
    admission, seen = Admission(), []
    admission.note_load(1000)
    assert admission.admits(40)
    for admission.background in (0.2, 0.27, 0.2, 0.27, 0.2, 0.05):
        admission.adapt(2)
        seen.append(admission.quality)
    assert seen == [HIGH, MIDDLE, MIDDLE, MIDDLE, MIDDLE, HIGH]


def test_a_frame_is_encoded_once_for_all_viewers_and_not_at_all_for_none():
    converted = []

    def convert():
        converted.append(1)
        return Image.new("RGB", (1600, 1200))

    async def watch():
        streams = VideoStreams()
        streams.push("yard", Frame(convert))
        with ExitStack() as stack:
            viewers = [stack.enter_context(streams.watching("yard")) for _ in range(56)]
            with pytest.raises(BusyError), streams.watching("another"):
                pass
            for _ in range(100):
                streams.push("yard", Frame(convert))
            pictures = await asyncio.gather(*(viewer.after(None) for viewer in viewers))
        assert not streams.is_watched("yard")
        return pictures

    pictures = on_a_loop(watch())
    assert (len(converted), len(set(map(id, pictures))), size_of(pictures[0])) == (1, 1, (320, 240))


def test_a_server_that_falls_behind_lowers_the_quality():
    async def watch():
        streams = VideoStreams(load=lambda: 1.0)
        with streams.watching("yard"):
            assert streams.admission.quality == HIGH
            while streams.admission.quality == HIGH:
                await asyncio.sleep(0.05)

    on_a_loop(watch())


def test_a_stalled_viewer_is_given_one_frame_and_then_dropped(monkeypatch):
    monkeypatch.setattr(video, "STALLED_S", 0)
    monkeypatch.setattr(video, "CHECK_EVERY_S", 0.01)
    monkeypatch.setattr(video, "authorize", lambda *_: None)
    streams, frames = VideoStreams(), []

    async def send(message):
        if message.get("more_body"):
            frames.append(message)
            await asyncio.Event().wait()

    async def watch():
        services = SimpleNamespace(store=SimpleNamespace(partitions=Partitions()))
        reply = await video.watch(SimpleNamespace(streams=streams), services, "yard")
        scope = {"type": "http", "app": SimpleNamespace(state=SimpleNamespace(stopping=lambda: False))}
        serving = asyncio.create_task(reply(scope, asyncio.Event().wait, send))
        while not serving.done():
            streams.push("yard", room())
            await asyncio.sleep(0.01)
        await serving

    on_a_loop(watch())
    assert (len(frames), streams.viewers) == (1, 0)
