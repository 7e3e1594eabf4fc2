"""The cameras' pages, in a browser."""

import json

import pytest
from playwright.sync_api import expect

from tests.support.cameras import WebCamera, room
from tests.support.pages import PHONE, configure, signed_in
from tests.support.servers import eventually
from tests.support.sources import linked

pytestmark = pytest.mark.slow


def door(server):
    [scene] = [one for one in server.get("/api/scenes") if one["name"] == "<b>door"]
    return scene


def look(server, camera, shows, seed):
    camera.picture = room(shows, seed)
    return server.http.post("/api/cameras/look?name=hall").raise_for_status().json()


def test_a_new_user_adds_a_camera_draws_a_scene_teaches_it_and_is_alerted(server, browser):
    with WebCamera() as camera, signed_in(browser, server) as tab:
        page = tab.page
        page.goto("/cameras")
        page.get_by_role("link", name="Add a camera").click()
        page.locator("[data-name=name]").fill("hall")
        page.locator("[data-name=url]").fill(camera.url("/capture"))
        page.locator("[data-name=every]").fill("1h")
        page.get_by_role("button", name="Save").click()
        eventually(lambda: server.get("/api/photos", device="hall"))
        page.get_by_role("link", name="hall").click()
        expect(page.locator(".video figcaption")).to_have_text("Live", timeout=30_000)
        tab.check()

        page.get_by_role("button", name="Add a scene").click()
        page.get_by_label("Name", exact=True).fill("<b>door")
        page.get_by_label("Watch for").select_option(label="Closed or open")
        with page.expect_navigation():
            page.get_by_role("button", name="Add", exact=True).click()
        page.goto("/cameras")
        eventually(lambda: not server.http.post("/api/video?device=hall").json()["watched"])
        for seed in (1, 2, 3):
            look(server, camera, "closed", seed)
        page.get_by_role("link", name="<b>door").click()
        page.wait_for_url("**until=*")
        page.wait_for_load_state()

        box = page.locator("#drawing").bounding_box()
        for share, act in ((0.9, page.mouse.down), (0.2, page.mouse.up)):
            page.mouse.move(box["x"] + share * box["width"], box["y"] + share * box["height"])
            act()
        page.get_by_role("button", name="Save the region").click()
        [stored] = eventually(
            lambda: [one for one in server.get("/api/settings/scene") if "region" in one["entry"]]
        )
        assert stored["entry"]["region"] == pytest.approx([0.2, 0.2, 0.9, 0.9], abs=0.01)

        page.get_by_role("button", name="closed", exact=True).first.click()
        expect(page.locator("[aria-pressed=true]")).to_have_count(1, timeout=15_000)
        page.once("dialog", lambda dialog: dialog.accept())
        page.get_by_role("button", name="The unmarked ones are closed").click()
        expect(page.locator("#status")).to_contain_text("Label more photos below: 3 open.", timeout=15_000)
        page.get_by_role("button", name="Add photos").click()
        files = [
            {"name": "a.jpg", "mimeType": "image/jpeg", "buffer": room("open", seed)} for seed in range(3)
        ]
        page.locator("[type=file]").set_input_files(files)
        page.get_by_label("They show").select_option("open")
        page.get_by_role("button", name="Add", exact=True).click()
        eventually(lambda: door(server)["version"], 120)
        page.get_by_role("button", name="Alert when open").click()
        eventually(lambda: server.get("/api/settings/rule"))
        expect(page.locator("#status")).to_contain_text("(hall)", timeout=15_000)

        assert look(server, camera, "open", 7)["scenes"]["<b>door"]["label"] == "open"
        photo = look(server, camera, "open", 8)
        [alert] = eventually(lambda: server.get("/api/alerts"))
        [attached] = server.get("/api/photos", incident=alert["incident"])
        eventually(lambda: server.get(f"/api/photos/{attached['id']}")["facts"]["state"] == "<b>door open")
        with page.expect_response(
            lambda reply: reply.request.is_navigation_request() and "until" not in reply.url
        ):
            page.reload(wait_until="commit")
        expect(page.locator(f"#photo-{photo['id']}")).to_be_visible(timeout=15_000)
        page.get_by_role("link", name="Worth checking").click()
        expect(page.locator(f"#photo-{photo['id']}")).to_contain_text("open", timeout=15_000)
        tab.check()

        with signed_in(browser, server, "viewer", PHONE, "dark") as viewer:
            for address in ("/cameras", "/cameras/view?camera=hall", page.url):
                viewer.page.goto(address)
                viewer.check()
            assert viewer.page.locator("main button").count() == 0


def test_live_video_says_when_its_picture_is_no_longer_live(server, browser):
    with (
        WebCamera() as camera,
        linked(server, "camera", "yard", name="yard", url=camera.url("/esp32"), on_demand=True),
        signed_in(browser, server, "viewer") as tab,
    ):
        tab.page.goto("/cameras/view?camera=yard")
        for camera.is_down, says in ((False, "Live"), (True, "No picture is coming."), (False, "Live")):
            expect(tab.page.locator(".video figcaption")).to_have_text(says, timeout=30_000)


def test_a_scene_on_a_phone_stays_current_and_keeps_what_was_chosen(server, browser):
    configure(server, "scene", "gate", camera="lane", name="gate", states=["shut", "ajar", "open"])
    with (
        WebCamera() as camera,
        linked(server, "camera", "lane", name="lane", url=camera.url("/capture"), every="1s"),
        signed_in(browser, server, width=PHONE, has_touch=True) as tab,
    ):
        page, photo, status = (
            tab.page,
            tab.page.get_by_alt_text("The newest photo"),
            tab.page.locator("#status"),
        )
        page.goto("/cameras/scene?camera=lane&name=gate")
        expect(photo).to_be_visible(timeout=30_000)
        first, camera.picture = photo.get_attribute("src"), room("open", 5)
        expect(photo).not_to_have_attribute("src", first, timeout=30_000)

        def swipe():
            box, screen = photo.bounding_box(), page.context.new_cdp_session(page)
            for kind, shares in [("Start", [0.8]), ("Move", [0.7]), ("Move", [0.3]), ("End", [])]:
                at = [
                    {"x": box["x"] + one * box["width"], "y": box["y"] + one * box["height"]}
                    for one in shares
                ]
                screen.send("Input.dispatchTouchEvent", {"type": f"touch{kind}", "touchPoints": at})
            return json.loads(page.locator("[name=region]").input_value())

        assert swipe() == [0, 0, 1, 1]
        page.get_by_label("Draw the region with a finger").check()
        photo.evaluate("photo => photo.scrollIntoView({block: 'center'})")
        assert swipe() == pytest.approx([0.3, 0.3, 0.8, 0.8], abs=0.02)

        for state in ("ajar", "open"):
            page.get_by_role("button", name=f"Alert when {state}").click()
            expect(status).to_contain_text(f"Gate {state} (lane)")
        expect(status).to_contain_text("Gate ajar (lane), Gate open (lane)")

        page.get_by_role("button", name="Add photos").click()
        page.get_by_label("They show").select_option("open")
        for content, says in [(b"no photo", "a.jpg: "), (room("open", 9), "0 ajar, 1 open")]:
            page.locator("[type=file]").set_input_files({"name": "a.jpg", "mimeType": "", "buffer": content})
            page.get_by_role("button", name="Add", exact=True).click()
            expect(page.locator("main")).to_contain_text(says, timeout=15_000)

        camera.is_down = True
        expect(status).to_contain_text("unknown: the camera fails", timeout=30_000)
        expect(status.locator(".notice.bad")).to_be_visible()
        expect(page.locator("#drawing rect")).not_to_have_attribute("x", "0")
