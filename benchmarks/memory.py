"""The memory of a small site: 200 devices that each send a request every 10 s, on a new connection.

The server's resident memory is read after each thing that such a site does in its first day.
"""

import re
import time

import polars as pl
import psutil

from benchmarks.load import EVERY_S, as_lines, posts, readings, send_all
from benchmarks.measure import report
from benchmarks.peers import WRITE
from tests.support.folders import scratch
from tests.support.receivers import Webhook
from tests.support.servers import ENVIRONMENT, Server, eventually, run

DEVICES, DAY_ROWS, ROUNDS = 200, 86_400 // EVERY_S, 2
SETTINGS = '[[rule]]\nname = "Warm"\nmetric = "air.heat"\nabove = 100\n[[notify]]\nurl = "json://{address}"'


def take_a_day(server):
    send_all(server.port, posts(WRITE, as_lines(readings(DAY_ROWS, DEVICES), 5 * DEVICES)), 1)
    server.settle()
    eventually(lambda: list(server.folder.rglob("*.parquet")))


def take_live_readings(server):
    for reading in readings(ROUNDS, DEVICES).iter_slices(1):
        send_all(
            server.port, posts(WRITE, as_lines(reading.with_columns(time=pl.lit(int(time.time()))), 1)), 1
        )
        time.sleep(EVERY_S / DEVICES)


def show_pages(server):
    """Ask for what a browser does, for the overview, a device and a series with its chart."""
    link = run("token", "link", "--data", server.folder).stdout
    charts = [f"/chart{part}?series=0&span=24h" for part in ("", "/band")]
    with server.client() as browser:
        browser.get(re.search(r"/signin\S+", link)[0])
        for address in ["/", "/device?name=sensor-0", "/series/0", "/plotly.js", *charts, "/incidents"]:
            page = browser.get(address).raise_for_status()
            if page.headers["content-type"].startswith("text/html"):
                for asset in re.findall(r'(?:src|href)="(/static/[^"]+)"', page.text):
                    browser.get(asset).raise_for_status()


def send_a_message(server, webhook):
    server.http.post(WRITE, content="air,device=sensor-0 heat=120").raise_for_status()
    eventually(lambda: any(message["attachments"] for message in webhook.about("sensor-0")), 120)


def first_day(folder, environment):
    """Yield what was done, and the server's process."""
    with Webhook() as webhook:
        (settings := folder.with_suffix(".toml")).write_text(SETTINGS.format(address=webhook.address))
        with Server(folder, "--config", settings, environment=environment) as server:
            process = psutil.Process(server.process.pid)
            yield "started", process
            take_a_day(server)
            take_live_readings(server)
            yield "a day's readings taken and archived", process
            show_pages(server)
            yield "looked at", process
            send_a_message(server, webhook)
            take_live_readings(server)
            yield "a message with a chart sent", process


def measure(which, folder, environment):
    for done, process in first_day(folder, environment):
        memory = process.memory_info()
        report(f"{which}: {done}", f"{memory.rss / 1e6:.0f} MB, {memory.shared / 1e6:.0f} MB of it files")


def main():
    with scratch() as folder:
        environment = ENVIRONMENT | {"NUMBA_CACHE_DIR": str(folder / "kernels")}
        measure("the first run, which compiles", folder / "first", environment)
        Server(folder / "later", environment=environment).start().stop()
        measure("a later run", folder / "later", environment)
