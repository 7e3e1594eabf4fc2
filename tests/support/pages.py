"""A signed-in browser tab, and what every page is held to."""

import time
from contextlib import contextmanager

from axe_playwright_python.sync_playwright import Axe

from vedette.cli.folder import catalog
from vedette.core.access import Grant, Role
from vedette.store.tokens import Tokens

PHONE, tracker = 390, 1440
WIDTHS = [PHONE, tracker]


class Tab:
    """`page` is Playwright's. Addresses are relative to the server."""

    def __init__(self, page):
        self.page = page
        self.errors = []
        page.on("pageerror", lambda error: self.errors.append(str(error)))
        page.on("console", lambda line: line.type == "error" and self.errors.append(line.text))

    def check(self):
        """No console error so far, no sideways scrolling and no serious axe-core finding."""
        assert self.errors == [], self.errors
        assert self.page.evaluate("document.documentElement.scrollWidth - innerWidth") <= 0
        # Without `preload`, axe would fetch the stylesheets and inline them, which the policy forbids.
        self.page.evaluate(Axe().axe_script)
        if self._grave_findings():
            self.page.wait_for_timeout(2000)  # A chart that is still being drawn is not what people see.
            assert not (grave := self._grave_findings()), grave

    def _grave_findings(self):
        found = self.page.evaluate("axe.run({resultTypes: ['violations'], preload: false})")
        return [
            (violation["id"], [node["html"] for node in violation["nodes"][:3]])
            for violation in found["violations"]
            if violation["impact"] in ("serious", "critical")
        ]

    def expect_refusal(self):
        """Chromium logs each 4xx reply as an error. Take the one that a test has asked for."""
        assert "Failed to load resource" in self.errors.pop()


@contextmanager
def signed_in(browser, server, role="admin", width=tracker, theme="light", **options):
    size = {"width": width, "height": 844 if width == PHONE else 900}
    with browser.new_context(base_url=server.url, viewport=size, color_scheme=theme, **options) as context:
        context.set_default_timeout(45_000)
        context.request.get(f"/signin?token={_link(server, role)}", max_redirects=0)
        yield Tab(context.new_page())


def report(server, device, metric, values, every_s=60, ago_s=0, unit=""):
    """Readings that end `ago_s` before now, and have been scored."""
    end_s = time.time() - ago_s
    items = [
        {"device": device, "metric": metric, "unit": unit, "value": value, "time": end_s - back * every_s}
        for back, value in enumerate(reversed([float(value) for value in values]))
    ]
    server.http.post("/api/readings", json=items[::-1]).raise_for_status()
    server.settle()


def configure(server, section, key, **entry):
    server.http.put(f"/api/settings/{section}/{key}", json=entry).raise_for_status()


def _link(server, role):
    with catalog(server.folder) as database:
        return Tokens(database).create(Grant(Role(role), name=role.title()), time.time_ns(), "link")[1]
