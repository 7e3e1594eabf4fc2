"""What all pages share."""

from playwright.sync_api import expect

from tests.pages import PHONE, signed_in

AS_BROWSER = {"Accept": "text/html"}


def test_a_signed_out_browser_is_led_to_sign_in_and_back(server):
    reply = server.client().get("/?q=a b", headers=AS_BROWSER)
    assert (reply.status_code, reply.headers["location"]) == (303, "/signin?next=%2F%3Fq%3Da%2520b")


def test_a_browser_gets_a_page_for_an_error_and_a_program_json(server):
    assert "<h1>Not found</h1>" in server.http.get("/nowhere", headers=AS_BROWSER).text
    assert server.http.get("/nowhere").json()["code"] == "not found"


def test_a_viewer_switches_the_theme_and_signs_out(server, browser):
    with signed_in(browser, server, "viewer", PHONE) as tab:
        page = tab.page
        assert "unsafe" not in page.goto("/").headers["content-security-policy"]
        expect(page.get_by_role("link", name="Add a device")).to_have_count(0)
        page.get_by_role("button", name="Switch between light and dark").click()
        page.reload()
        expect(page.locator("html")).to_have_css("color-scheme", "dark")
        tab.check()
        page.get_by_role("button", name="Sign out").click()
        expect(page.get_by_role("heading", name="Sign in")).to_be_visible()
        tab.check()
