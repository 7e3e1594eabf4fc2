import pytest
from playwright.sync_api import expect

from tests.support.pages import PHONE, signed_in
from tests.support.seaweed import ACCESS_KEY, SECRET_KEY, Seaweed, open_bucket
from tests.support.servers import Server, eventually
from vedette.store.backup.encryption import new_key
from vedette.store.offsite.reader import Reader

pytestmark = pytest.mark.slow


def test_an_owner_sets_it_up_and_confirms_the_key(browser, tmp_path, monkeypatch):
    monkeypatch.setattr("vedette.store.offsite.reader.this_computer", lambda: "a laptop")
    secret, public = new_key()
    with (
        Seaweed(tmp_path) as store,
        Server(tmp_path / "data") as server,
        signed_in(browser, server, width=PHONE) as tab,
    ):
        page, url = tab.page, store.new_url()
        page.goto("/settings")
        page.get_by_role("link", name="Off-site backup").click()
        page.get_by_role("link", name="Set it up").click()
        given = {"Address": url, "Access key": ACCESS_KEY, "Secret key": SECRET_KEY, "Public key": public}
        for label, text in given.items():
            page.get_by_label(label).fill(text)
        page.get_by_role("button", name="Save").click()
        page.wait_for_url("**/offsite")
        eventually(lambda: server.get("/api/offsite")["state"] == "key not confirmed", 200)
        page.reload()
        tab.check()
        assert not any(text in page.content() for text in (ACCESS_KEY, SECRET_KEY, public))
        page.get_by_label("The code").fill(Reader(open_bucket(url), secret, 1).code)
        page.get_by_role("button", name="Confirm").click()
        expect(page.locator("#offsite .badge")).to_have_text("Up to date", timeout=45_000)
        assert server.client(server.token("operator")).get("/api/offsite").status_code == 403
