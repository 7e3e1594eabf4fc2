import pytest
from playwright.sync_api import expect

from tests.support.pages import PHONE, signed_in
from tests.support.seaweed import ACCESS_KEY, SECRET_KEY, Seaweed, open_bucket, set_up_backup
from tests.support.servers import Server, eventually
from vedette.store.backup.encryption import new_key
from vedette.store.offsite.reader import Reader

pytestmark = pytest.mark.slow


def test_an_owner_sets_it_up_and_confirms_the_key(browser, tmp_path, monkeypatch):
    monkeypatch.setattr("vedette.store.offsite.reader.this_computer", lambda: "a laptop")
    secret, public = new_key()
    (settings := tmp_path / "vedette.toml").touch()
    with (
        Seaweed(tmp_path) as store,
        Server(tmp_path / "data", "--config", settings) as server,
        signed_in(browser, server, width=PHONE) as tab,
    ):
        page, url = tab.page, store.new_url()
        page.goto("/settings")
        page.get_by_role("link", name="Off-site backup").click()
        expect(page.locator("#entry")).to_contain_text("[[offsite]]")
        tab.check()
        entry = {"url": url, "access_key": ACCESS_KEY, "secret_key": SECRET_KEY, "encrypt_to": public}
        assert server.http.put("/api/settings/offsite/mine", json=entry).status_code == 404
        set_up_backup(settings, url, public)
        eventually(lambda: server.get("/api/offsite")["state"] == "key not confirmed", 200)
        page.reload()
        tab.check()
        assert not any(text in page.content() for text in (ACCESS_KEY, SECRET_KEY, public))
        page.get_by_label("The code").fill(Reader(open_bucket(url), secret, 1).code)
        page.get_by_role("button", name="Confirm").click()
        expect(page.locator("#offsite .badge")).to_have_text("Up to date", timeout=45_000)
        assert server.client(server.token("operator")).get("/api/offsite").status_code == 403
