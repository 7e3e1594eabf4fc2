"""The server with readings in store, over HTTP. The client runs on the same cores."""

from functools import partial

from benchmarks.load import as_lines, posts, readings, send_all
from benchmarks.measure import report, scratch, seconds
from benchmarks.peers import WRITE
from tests.servers import Server


def main():
    for rows, series in [(2000, 1000), (20_000, 1000), (200, 100_000)]:
        with scratch() as folder, Server(folder / "data") as server:
            table = readings(rows, series)
            report(f"{rows * series / 1e6:.0f} M readings of {series:,} series", "")
            send_all(server.port, posts(WRITE, as_lines(table, 10_000)), connections=4)
            server.settle()
            for what, action in [
                ("the first 1,000 series", partial(server.get, "/api/series")),
                ("one series whole", partial(server.readings, "sensor-7", "air.heat")),
                ("one series thinned", partial(server.readings, "sensor-7", "air.heat", points=100)),
            ]:
                report(f"    {what}", f"{1e3 * seconds(action, repeats=5):.0f} ms")
            server.kill()
            report("    ready after a kill", f"{seconds(server.start):.1f} s")
            server.stop()
            stored = sum(path.stat().st_size for path in (server.folder / "history").iterdir())
            report("    history on disk", f"{stored / len(table):.1f} bytes a reading")
