"""The settings pages."""

import pytest
from playwright.sync_api import expect

from tests.support.pages import PHONE, configure, report, signed_in, tracker
from tests.support.servers import Server

TOPICS = (
    *("connections", "rules", "notifications", "actuators", "maintenance", "devices", "more"),
    *("users", "tokens", "audit", "account"),
)

pytestmark = pytest.mark.slow

expect.set_options(timeout=15_000)

SUGGESTED = "field => [...field.list.options].map((option) => option.value)"

FILE = """
[[rule]]
name = "Pond low"
metric = "oxygen"
below = 4

[[device]]
device = "pond"
place = "Yard"
position = [0.5, 0.5]
"""


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("settings")
    (folder / "vedette.toml").write_text(FILE)
    with Server(folder / "data", "--config", folder / "vedette.toml") as running:
        yield running
    assert "Traceback" not in running.log


def stored(server, section):
    return {one["key"]: one["entry"] for one in server.get(f"/api/settings/{section}")}


def test_every_list_is_on_a_page_and_has_a_form(server):
    sections = (
        server.http.get("/api/settings/none").json()["message"].split("There are: ")[1][:-1].split(", ")
    )
    pages = "".join(server.http.get(f"/settings/{topic}").raise_for_status().text for topic in TOPICS)
    assert {"rule", "broker", "modbus"} < set(sections)
    for section in sections:
        assert ("/settings/channel" if section == "notify" else f'/settings/edit?list={section}"') in pages
        assert "data-kind=" in server.http.get(f"/settings/edit?list={section}").text
        assert "an entry to" not in server.http.get(f"/settings/edit?list={section}").text


def test_a_viewer_sees_the_rules_and_no_other_list(server):
    viewer = server.client(server.token("viewer"))
    assert {topic for topic in TOPICS if viewer.get(f"/settings/{topic}").is_success} == {"rules", "account"}
    assert "/settings/edit" not in viewer.get("/settings/rules").text
    assert viewer.get("/settings/edit?list=rule").status_code == 403


def test_a_position_from_the_file_cannot_be_moved(server):
    report(server, "pond", "oxygen", [8])
    assert "data-moves" not in server.http.get("/places/plan?name=Yard").raise_for_status().text
    assert "settings file" in server.http.get("/places/entry?device=pond&field=position").json()["message"]


def test_a_rule_is_tried_mended_and_saved_and_that_of_the_file_is_only_shown(server, browser):
    report(server, "tank", "level", [1, 9, 1, 1, 1, 9, 1], every_s=3600)
    with signed_in(browser, server, width=PHONE) as tab:
        page, name = tab.page, "<b>Full"
        page.goto("/settings")
        page.get_by_role("link", name="Rules").click()
        expect(page.get_by_role("listitem").filter(has_text="Pond low")).to_contain_text("From the file")
        expect(page.get_by_role("link", name="Edit Pond low")).to_have_count(0)
        page.get_by_role("link", name="Add a rule", exact=True).click()
        for field, text in {"name": name, "device": "tank", "above": "5"}.items():
            page.locator(f"[data-name={field}]").fill(text)
        page.get_by_role("button", name="Try on the history").click()
        expect(page.get_by_role("dialog")).to_contain_text("It would have fired 2 times")
        page.keyboard.press("Escape")
        page.get_by_label("For at least").fill("soon")
        page.get_by_role("button", name="Save").click()
        expect(page.locator("#entry .error")).to_contain_text('"soon" is not a duration')
        tab.expect_refusal()
        page.get_by_text("More options").click()
        tab.check()
        page.get_by_label("For at least").fill("10m")
        page.get_by_role("button", name="Save").click()
        expect(page.get_by_role("listitem").filter(has_text=name)).to_contain_text("On 1 series")
        tab.check()
    assert {"name": name, "device": "tank", "above": 5, "for": "10m"} in stored(server, "rule").values()


def test_a_listed_device_is_calibrated_and_gets_a_limit_on_one_metric(server, browser):
    report(server, "cellar", "temperature", [12, 12.1])
    report(server, "cellar", "humidity", [70, 71])
    with signed_in(browser, server, width=PHONE) as tab:
        page = tab.page
        page.goto("/settings/devices")
        tab.check()
        page.get_by_role("listitem").filter(has_text="cellar").get_by_role("link", name="temperature").click()
        page.get_by_role("button", name="Edit", exact=True).click()
        page.get_by_label("Then add").fill("-2")
        page.get_by_role("dialog").get_by_role("button", name="Save").click()
        expect(page.get_by_text("Saved.")).to_be_visible()
        report(server, "cellar", "temperature", [12])
        assert server.readings("cellar", "temperature")["values"] == [12, 12.1, 10]

        page.goto("/settings/edit?list=rule&device=cellar")
        page.locator("[data-name=name]").fill("Cellar warm")
        page.get_by_label("Alert above").fill("15")
        page.get_by_role("button", name="Save").click()
        expect(page.locator("#entry .error")).to_contain_text("There are: humidity, temperature.")
        page.locator("[data-name=metric]").fill("temperature")
        page.get_by_role("button", name="Save").click()
        expect(page.get_by_role("listitem").filter(has_text="Cellar warm")).to_contain_text("On 1 series")


def test_an_entry_comes_through_its_form_unchanged_and_keeps_its_secrets(server, browser, tmp_path):
    entries = {
        "rule": {
            "name": ' It\'s "odd" & <b> ',
            "metric": ["a, b", "c"],
            "tags": {"probe": "x=y"},
            "is": "1",
            "and": [{"metric": "door", "is": False}, {"inside": [2, 8]}],
            "severity": "minor",
        },
        "serial": {
            "device": "board",
            "port": str(tmp_path / "none"),
            "columns": ["t", "", "h"],
            "stop_bits": 2,
        },
        "poll": {
            "device": "itself",
            "url": f"{server.url}/api/rejects",
            "headers": {"Authorization": f"Bearer {(token := server.token('viewer'))}"},
            "verify": False,
        },
    }
    with signed_in(browser, server) as tab:
        for section, entry in entries.items():
            configure(server, section, "a%2Fb", **entry)
            before = stored(server, section)
            assert token not in tab.page.goto(f"/settings/edit?list={section}&key=a/b").text()
            with tab.page.expect_navigation():
                tab.page.get_by_role("button", name="Save").click()
            assert stored(server, section) == before
        expect(tab.page.get_by_role("listitem").filter(has_text="board")).to_contain_text("Failing")
        expect(tab.page.get_by_role("listitem").filter(has_text="itself")).not_to_contain_text("401")
        tab.check()
    assert token not in server.http.get("/settings/audit").text


def test_a_modbus_unit_gets_its_registers_and_is_removed(server, browser, tmp_path):
    with signed_in(browser, server, width=PHONE, theme="dark") as tab:
        page = tab.page
        page.goto("/settings/edit?list=modbus")
        page.get_by_label("Device name").fill("meter")
        page.locator("[data-name=port]").fill(str(tmp_path / "none"))
        page.get_by_role("button", name="Add to Registers").click()
        for number, metric in enumerate(["power", "energy"]):
            page.locator("[data-name=metric]").nth(number).fill(metric)
            page.locator("[data-name=address]").nth(number).fill(str(2 * number))
        page.locator("[data-name=type]").last.select_option("float32")
        tab.check()
        page.get_by_role("button", name="Save").click()
        page.get_by_role("link", name="Edit meter").click()
        [entry] = stored(server, "modbus").values()
        assert entry["register"] == [
            {"metric": "power", "address": 0},
            {"metric": "energy", "address": 2, "type": "float32"},
        ]
        page.on("dialog", lambda question: question.accept())
        with page.expect_navigation():
            page.locator("#entry > .row").get_by_role("button", name="Remove").click()
        assert stored(server, "modbus") == {}


def test_a_new_user_signs_in_changes_their_password_and_pauses_a_device(server, browser):
    with signed_in(browser, server, width=tracker) as tab:
        page = tab.page
        page.goto("/settings/tokens")
        page.get_by_role("button", name="Make a token").click()
        page.get_by_label("What it is for").fill("Wall display")
        page.get_by_label("It may").select_option("viewer")
        page.get_by_role("button", name="Make it").click()
        revoke = page.get_by_role("button", name="Revoke Wall display")
        revoke.wait_for()
        display = server.client(page.locator("#secret").inner_text())
        assert display.get("/api/series").is_success
        page.get_by_role("button", name="Make a token").click()
        page.get_by_label("What it is for").fill("Gateway")
        page.get_by_role("button", name="Make it").click()
        page.get_by_role("button", name="Revoke Gateway").wait_for()
        assert server.client(page.locator("#secret").inner_text()).post("/write").status_code == 204
        tab.check()
        page.on("dialog", lambda question: question.accept())
        revoke.click()
        expect(revoke).to_have_count(0)
        assert display.get("/api/series").status_code == 401

        page.goto("/settings/users")
        page.get_by_role("button", name="Add a user").click()
        page.get_by_label("Name", exact=True).fill("night shift")
        page.get_by_label("Role").select_option("operator")
        page.get_by_label("Password").fill("a first password")
        page.get_by_role("button", name="Add", exact=True).click()
        page.get_by_role("button", name="Edit night shift").wait_for()

        page.context.clear_cookies()
        page.set_viewport_size({"width": PHONE, "height": 844})
        page.goto("/settings/account")
        page.get_by_label("Name").fill("night shift")
        page.get_by_label("Password").fill("a first password")
        tab.check()
        page.get_by_role("button", name="Sign in").click()
        page.get_by_label("Present password").fill("a wrong password")
        page.get_by_label("New password").fill("a better password")
        page.get_by_role("button", name="Change it").click()
        expect(page.get_by_text("The present password is wrong.")).to_be_visible()
        tab.expect_refusal()
        page.get_by_label("Present password").fill("a first password")
        page.get_by_role("button", name="Change it").click()
        expect(page.get_by_text("Your password is changed")).to_be_visible()

        report(server, "pump-1", "flow", [1])
        page.goto("/settings/maintenance")
        page.get_by_role("button", name="Pause").click()
        expect(page.get_by_role("dialog")).to_contain_text("In UTC time.")
        assert "pump-1" in page.get_by_label("Device").evaluate(SUGGESTED)
        page.get_by_label("Device").fill("pump-1")
        page.get_by_role("dialog").get_by_role("button", name="Pause").click()
        page.get_by_role("button", name="End the pause of pump-1").wait_for()
        tab.check()

        page.context.clear_cookies()
        page.get_by_role("button", name="Sign out").click()
        expect(page.get_by_role("heading", name="Sign in")).to_be_visible()
    assert "<strong>night shift</strong> changed their password" in server.http.get("/settings/audit").text
