"""A drill on a real server: the command, the message, its link and the pages."""

import json
import re
import signal
import subprocess

import pytest
from playwright.sync_api import expect

from tests.support.pages import WIDTHS, signed_in
from tests.support.receivers import Webhook
from tests.support.servers import ENVIRONMENT, VEDETTE, Server, eventually, run

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def phone():
    with Webhook() as running:
        yield running


@pytest.fixture(scope="module")
def server(tmp_path_factory, phone):
    folder = tmp_path_factory.mktemp("drills")
    (folder / "signs").mkdir()
    (folder / "signs/2.webm").write_bytes(b"a clip")
    (folder / "vedette.toml").write_text(f"""
        public_url = "http://vedette.example"
        notify = [{{ url = "json://{phone.address}", name = "crew" }}]
        drill = [{{ name = "flood", clips = "signs" }}]
    """)
    with Server(folder / "data", "--config", folder / "vedette.toml") as running:
        yield running
    assert "Traceback" not in running.log


def link_in(message):
    return re.search(r"http://vedette.example(/drill/\S+)", message["message"])[1]


def test_the_command_records_who_answered_by_the_link_and_how_fast(server, phone):
    tokenless = {name: value for name, value in ENVIRONMENT.items() if name != "VEDETTE_ADMIN_TOKEN"}
    arguments = [*VEDETTE, "drill", "flood", "--address", server.url, "--data", server.folder]
    # A job in the background ignores SIGINT, and so would its children unless it has a handler.
    earlier = signal.signal(signal.SIGINT, signal.default_int_handler)
    command = subprocess.Popen(
        arguments, env=tokenless, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    )
    signal.signal(signal.SIGINT, earlier)
    [message] = eventually(lambda: phone.about("DRILL. CRITICAL Flood"))
    anyone, link = server.client(), link_in(message)
    assert "3. Go to high ground" in message["message"]
    assert f"{link}/clips/2" in anyone.get(link).text and anyone.get(f"{link}/clips/2").content == b"a clip"
    assert [anyone.get(path).status_code for path in (f"{link}/clips/1", f"{link}x/clips/2")] == [404, 403]
    assert server.get("/api/drills")[0]["answers"] == []
    assert "You answered after" in anyone.post(link, data={"name": "<b>Night shift"}).text
    assert any("answered a drill" in line for line in command.stderr)
    command.send_signal(signal.SIGINT)
    assert re.search(r"<b>Night shift, by a link sent to crew +\d+\.\d s", command.communicate()[0])
    assert command.returncode == 0
    eventually(lambda: phone.about("DRILL. The drill is over"))
    [record] = server.get("/api/drills")
    assert "&lt;b&gt;Night shift" in server.http.get(f"/incidents/{record['id']}", follow_redirects=True).text
    assert server.get("/api/alerts") == server.get("/api/series") == server.get("/api/incidents") == []
    assert "the command line" not in server.http.get("/api/tokens").text


def test_the_command_lists_scenarios_ends_in_time_and_names_what_is_wrong(server):
    def drill(*arguments):
        return run("drill", *arguments, "--address", server.url)

    assert "low-oxygen" in drill().stdout
    record = json.loads(drill("storm", "--for", "1s", "--json").stdout)
    assert (record["drill"], record["unanswered"], record["ending"]) == (True, ["crew"], "Its time is up.")
    assert 'Did you mean "fire"' in drill("fier").stderr
    viewer = server.client(server.token("viewer"))
    assert viewer.post("/api/drills", json={"scenario": "fire"}).status_code == 403


@pytest.mark.parametrize(("width", "scenario"), list(zip(WIDTHS, ["fire", "earthquake"], strict=True)))
def test_an_operator_starts_answers_and_ends_one_on_its_pages(browser, server, phone, width, scenario):
    with signed_in(browser, server, "operator", width) as tab:
        page = tab.page
        page.goto("/incidents")
        page.get_by_role("link", name="Drills").click()
        page.get_by_label("Scenario").select_option(scenario)
        page.get_by_role("button", name="Start the drill").click()
        expect(page.get_by_text("A drill is running")).to_be_visible(timeout=15_000)
        tab.check()
        page.locator("#rehearsed a").click()
        page.get_by_role("button", name="I have seen it").click()
        expect(page.get_by_role("cell", name="Operator")).to_be_visible(timeout=15_000)
        expect(page.get_by_role("img", name="A person runs to a door")).to_be_visible()
        tab.check()
        own = page.url
        page.goto(link_in(eventually(lambda: phone.about(scenario.title()))[0]))
        tab.check()
        page.goto(own)
        page.get_by_role("button", name="End the drill").click()
        expect(page.get_by_text("This drill is over")).to_be_visible(timeout=15_000)


@pytest.mark.slow
def test_each_nameless_answer_counts_but_a_page_sent_twice_does_not(server, phone, browser):
    earlier = len(phone.about("DRILL. CRITICAL Flood"))
    drill = server.http.post("/api/drills", json={"scenario": "flood"}).raise_for_status().json()
    [message] = eventually(lambda: phone.about("DRILL. CRITICAL Flood")[earlier:])
    with browser.new_context(base_url=server.url) as context:
        page = context.new_page()
        for _ in range(2):
            page.goto(link_in(message))
            page.get_by_role("button", name="I have seen it").click()
            expect(page.get_by_text("You answered after")).to_be_visible()
            page.reload()
    server.client().post(link_in(message)).raise_for_status()  # As a notification's button does.
    assert len(server.http.post(f"/api/drills/{drill['id']}/end").json()["answers"]) == 3
