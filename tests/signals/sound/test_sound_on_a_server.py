import json

import numpy as np
import pytest

from tests.support.mqtt import Client
from tests.support.pages import signed_in
from tests.support.receivers import Webhook
from tests.support.servers import ADMIN, Server, eventually, run
from tests.support.simulate.sound import RATE, clips, in_room, smoke_alarm, wav
from tests.support.speech import SPEECH_RATE, takes

pytestmark = pytest.mark.slow


def test_a_smoke_alarm_is_told_outlasts_a_kill_and_ends_and_no_clip_is_kept(tmp_path, browser):
    alarm = [wav(clip) for _, clip in clips(in_room(smoke_alarm(), 10, 0.8))]
    quiet = [wav(clip) for _, clip in clips(in_room(np.zeros(30 * RATE)), 5)]
    with Webhook() as phone:
        (config := tmp_path / "vedette.toml").write_text(f'[[notify]]\nurl = "json://{phone.address}"')
        with Server(tmp_path / "data", "--config", config) as server:
            with Client(server.mqtt_port, ADMIN) as microphone:
                for clip in alarm:
                    microphone.publish("vedette-blocks/sound/hall", clip)
            assert "hears a smoke alarm" in eventually(lambda: phone.messages)[0]["message"]
            server.kill()
            server.http.close()
            server.start()
            replies = [server.http.post("/api/blocks/sound/hall", content=clip).json() for clip in quiet]
            assert [replies[at]["states"]["smoke_alarm"] for at in (0, -1)] == ["on", "off"]
            [alert] = [one for one in server.get("/api/alerts") if one["kind"] == "smoke alarm"]
            assert alert["ended"]
            series = [one for one in server.get("/api/series") if one["device"] == "hall"]
            assert [(one["unit"], one["quantity"]) for one in series] == [("dBFS", "sound")] * 4
            with signed_in(browser, server) as tab:
                tab.page.goto("/device?name=hall")
                tab.page.locator("[data-figure*='/sound/'] .scatterlayer .trace").wait_for()
                tab.check()
    files = [path.read_bytes() for path in (tmp_path / "data").rglob("*") if path.is_file()]
    assert not any(clip[1000:1032] in content for clip in alarm + quiet for content in files)


def test_a_taught_word_in_the_middle_of_a_clip_breaks_a_rule(data, tmp_path):
    own = [take for take in takes() if take.speaker == "jackson" and take.word in "159"]
    for take in own:
        folder = tmp_path / ("old" if take.number < 19 else "new") / f"word {take.word}"
        folder.mkdir(parents=True, exist_ok=True)
        (folder / f"{take.number}.wav").write_bytes(wav(take.samples, SPEECH_RATE))
    trained = run("train", tmp_path / "old", "--out", tmp_path / "words.model")
    assert "Learned to hear word 1, word 5, word 9" in trained.stdout, trained.stderr
    predicted = json.loads(run("predict", tmp_path / "words.model", tmp_path / "new", "--json").stdout)
    assert [one["label"] for one in predicted] == ["word 1", "word 5", "word 9"]

    (config := tmp_path / "vedette.toml").write_text(
        '[[specialist]]\nuse = "sound"\nmodel = "words.model"\n'
        '[[rule]]\nname = "Five was said"\nmetric = "sound"\nis = "word 5"'
    )
    said = np.concatenate([np.pad(take.samples, 4000) for take in own if take.number == 19])
    with Server(tmp_path / "data", "--config", config) as server:
        reply = server.http.post("/api/blocks/sound/hall", content=wav(said, SPEECH_RATE)).json()
        assert reply["states"]["sound"] == "word 9"
        [alert] = eventually(lambda: [one for one in server.get("/api/alerts") if one["device"] == "hall"])
        assert "word 5" in alert["summary"]
