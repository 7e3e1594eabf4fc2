import shutil

import pytest
from hypothesis import settings

from tests.support.clusters import Engines, missing_programs
from tests.support.folders import DATA, NO_DATA
from tests.support.servers import Server

settings.register_profile("quick", derandomize=True, max_examples=50, deadline=None, database=None)
settings.load_profile("quick")


def pytest_itemcollected(item):
    """Whatever needs a server's process or a browser is slow, without saying so."""
    if not {"server", "browser"}.isdisjoint(item.fixturenames) and not item.get_closest_marker("cluster"):
        item.add_marker("slow")


@pytest.fixture(scope="session")
def data():
    """The folder of public data sets, which is not part of the repository."""
    if not DATA.is_dir():
        pytest.skip(NO_DATA)
    return DATA


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """One running server for a file's tests, which keep out of each other's way by their devices' names."""
    with Server(tmp_path_factory.mktemp("server") / "data") as running:
        yield running
    assert "Traceback" not in running.log


@pytest.fixture(scope="module")
def browser():
    """The system's Chromium, driven by Playwright. Give each test its own `browser.new_context()`.

    It lasts only for a file, since Playwright keeps an event loop running in the main thread.
    """
    from playwright.sync_api import sync_playwright

    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if program is None:
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture(scope="session")
def engines():
    """Three NATS nodes and PostgreSQL, for the tests that are marked `cluster`."""
    if missing := missing_programs():
        pytest.skip(missing)
    with Engines() as running:
        yield running
