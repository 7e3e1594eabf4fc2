from vedette.connect.mqtt.access import Caller
from vedette.core.access import Grant, Role


def test_a_sites_token_only_forwards_and_no_other_token_does(server):
    made = server.http.post("/api/tokens", json={"role": "site", "name": "north"}).json()
    site = server.client(made["token"])
    assert {site.get(path).status_code for path in ("/api/sites", "/api/series", "/api/alerts")} == {403}
    assert site.post("/write", content="freezer temperature=1").status_code == 403
    assert site.put("/api/sites/north/models/pump.model").status_code == 403
    assert site.get("/api/sites/models/0").status_code == 404
    assert "can't be read" in site.post("/api/sites/parcels", content=b"hello").json()["message"]
    assert server.http.post("/api/sites/parcels").status_code == 403
    assert not Caller("id", Grant(Role.SITE, name="north")).may_read("cmnd/plug/POWER")
    assert [(one["name"], one["state"]) for one in server.get("/api/sites")] == [("north", "never heard")]
    assert "Never heard" in server.http.get("/sites").text


def test_a_site_needs_a_plain_name(server):
    for name in ("", "a@b", "north*"):
        reply = server.http.post("/api/tokens", json={"role": "site", "name": name})
        assert (reply.status_code, "the site's name" in reply.json()["message"]) == (400, True)
