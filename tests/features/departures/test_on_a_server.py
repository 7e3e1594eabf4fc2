"""A running server follows changes that are made through the API, or behind its back."""

import pytest

from tests.support.cameras import WebCamera
from tests.support.servers import Server, eventually, run

pytestmark = pytest.mark.slow


def has_card(server, device):
    return f"/device?name={device}" in server.http.get("/").raise_for_status().text


def test_a_camera_is_renamed_and_removed_and_a_token_is_revoked(tmp_path):
    with WebCamera() as camera, Server(tmp_path) as server:
        entry = {"url": camera.url("/capture"), "every": "1h"}
        server.http.put("/api/settings/camera/one", json=entry | {"name": "hall"}).raise_for_status()
        eventually(lambda: has_card(server, "hall"))
        server.http.put("/api/settings/camera/one", json=entry | {"name": "porch"}).raise_for_status()
        eventually(lambda: len(server.readings("porch", "brightness")["values"]) == 2)
        assert has_card(server, "porch") and not has_card(server, "hall")
        assert "hall" not in server.http.get("/cameras").raise_for_status().text
        server.http.delete("/api/settings/camera/one").raise_for_status()
        eventually(lambda: not has_card(server, "porch"))
        assert len(server.get("/api/photos", device="porch")) == 2

        reading = [{"device": "pump", "metric": "flow", "value": 1}]
        server.client(server.token("device", "pump")).post("/api/readings", json=reading).raise_for_status()
        eventually(lambda: has_card(server, "pump"))
        [token] = [one["id"] for one in server.get("/api/tokens") if one.get("device") == "pump"]
        assert run("token", "revoke", token, "--data", tmp_path).returncode == 0
        eventually(lambda: not has_card(server, "pump"))
        assert server.get("/api/alerts") == []
