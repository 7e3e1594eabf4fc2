"""From a reading to a real ntfy server, and back by the buttons."""

import io
import json
import time

import httpx
import pytest
from PIL import Image

from tests.e2e.peers.programs import free_port, installed, listens, running
from tests.support.samples import lines
from tests.support.servers import eventually
from tests.support.sources import linked

pytestmark = pytest.mark.peers


@pytest.mark.parametrize("keeps_files", [True, False])
def test_an_alert_is_one_message_with_its_chart_and_buttons_that_answer(server, tmp_path, keeps_files):
    port, device = free_port(), f"Kühlraum-{keeps_files}"
    # It passes messages on to no other server, unless its settings name one.
    settings = {"listen-http": f"127.0.0.1:{port}", "base-url": f"http://127.0.0.1:{port}"}
    settings |= {"attachment-cache-dir": str(tmp_path / "files")} if keeps_files else {}
    (tmp_path / "server.yml").write_text(json.dumps(settings))
    server.http.patch("/api/site", json={"public_url": server.url}).raise_for_status()
    serve = [installed("conda/bin/ntfy"), "serve", "--config", tmp_path / "server.yml"]
    with (
        running(serve, tmp_path / "log", lambda: listens(port)),
        httpx.Client(base_url=settings["base-url"], trust_env=False, timeout=60) as phone,
        linked(server, "notify", "phone", url=f"ntfy://127.0.0.1:{port}/cold-room", device=device),
        linked(server, "rule", "warm", name="Too warm, really", device=device, metric="heat", above=-12),
    ):
        now_s = int(time.time())
        server.http.post(
            "/write?precision=s", content=lines(device, range(now_s - 2, now_s + 1), [-18, -17, -9.5])
        )
        with phone.stream("GET", "/cold-room/json", params={"since": "all"}) as stream:
            message = next(one for one in map(json.loads, stream.iter_lines()) if one["event"] == "message")

        assert (message["title"], message["priority"]) == (f"Too warm, really: {device}", 4)
        assert "-9.5" in message["message"] and "http" not in message["message"]
        assert "\\n" not in message["message"]
        if keeps_files:
            assert message["attachment"]["type"] == "image/png"
            assert Image.open(io.BytesIO(phone.get(message["attachment"]["url"]).content)).size == (720, 300)
        buttons = {button["label"]: button for button in message["actions"]}
        assert list(buttons) == ["Acknowledge", "Real", "False alarm"]
        assert phone.get(message["click"]).status_code == 200
        eventually(lambda: not any(channel["waiting"] for channel in server.get("/api/channels")))
        assert len(phone.get("/cold-room/json", params={"poll": 1}).text.splitlines()) == 1

        button = buttons["False alarm"]
        phone.request(button.get("method", "POST"), button["url"]).raise_for_status()
        [alert] = [alert for alert in server.get("/api/alerts") if alert["device"] == device]
        assert (alert["state"], alert["real"]) == ("acknowledged", False)
