import pytest
from playwright.sync_api import expect

from tests.support.pages import PHONE, signed_in, tracker
from tests.support.relays import HttpRelays, Plant
from tests.support.servers import Server, eventually

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("width", [PHONE, tracker])
def test_an_operator_switches_by_hand_stops_all_and_resumes(browser, server, width):
    name = f"fan-{width}"
    with HttpRelays() as relays, signed_in(browser, server, "operator", width) as tab:
        Plant(server).put("actuator", "fan", relays.entry(name, max_run="30m"))
        page = tab.page
        page.on("dialog", lambda dialog: dialog.accept())
        page.goto("/")
        page.get_by_role("link", name="Actuators").click()
        page.get_by_role("button", name="On", exact=True).click()
        expect(page.locator(".badge")).to_have_text("Told to be on", timeout=15_000)
        tab.check()
        page.get_by_role("button", name="Stop all").click()
        eventually(lambda: relays.got[name] == ["on", "off"])
        page.get_by_role("button", name="Resume").click()
        expect(page.get_by_text("Resumed all actuators").first).to_be_visible(timeout=15_000)
        eventually(lambda: Plant(server).shows(name, state="off", phase="confirmed"))
        tab.check()


def test_a_vent_is_set_up_calibrated_seen_and_moved_by_hand(browser, tmp_path):
    with (
        HttpRelays() as motors,
        Server(tmp_path / "data") as server,
        signed_in(browser, server, width=PHONE) as tab,
    ):
        page, plant = tab.page, Plant(server)
        page.on("dialog", lambda dialog: dialog.accept())

        def add(what, fields):
            page.goto("/settings/actuators")
            page.get_by_role("link", name=f"Add {what}").click()
            page.get_by_text("More options").click()
            for name, text in fields.items():
                page.locator(f'input[data-name="{name}"]').first.fill(text)

        add("an actuator", {"name": "vent", "travel": "20s", "timeout": "20s"})
        page.locator('[data-name="kind"]').select_option(label="motor")
        page.locator('[data-name="safe"]').select_option(label="20")
        page.locator('[data-name="armed"]').check()
        page.get_by_role("button", name="Add to Command to move").click()
        page.get_by_role("group", name="Command to move").get_by_label("URL").first.fill(
            motors.url + "/vent/{position}"
        )
        page.get_by_role("button", name="Save").click()
        page.wait_for_url(lambda url: "/settings/edit" not in url)
        eventually(lambda: motors.at["vent"] == "20")

        ends = {"zero_at": "20", "full_at": "30", "smoothing": "0s", "every": "0s"}
        add(
            "a proportional controller",
            {"name": "Heat", "move": "vent", "device": "house", "metric": "temperature", **ends},
        )
        page.get_by_role("button", name="Save").click()
        page.wait_for_url(lambda url: "/settings/edit" not in url)
        eventually(lambda: plant.shows("vent", reason="Heat: no fresh readings"))
        plant.send("house", 26)
        page.goto("/actuators")
        expect(page.locator(".badge")).to_have_text(["Told to be at 60%", "Asks for 60%"], timeout=30_000)
        tab.check()
        page.get_by_role("button", name="Take this reading for 100%").click()
        eventually(lambda: motors.at["vent"] == "100")
        page.get_by_label("Move by hand").fill("35")
        page.get_by_role("button", name="Move", exact=True).click()
        eventually(lambda: plant.shows("vent", position=35, override=35, state="on"))
        expect(page.get_by_text("vent to 35% (By hand).")).to_be_visible(timeout=30_000)
        tab.check()
        assert server.stop() == 0 and motors.at["vent"] == "20"
