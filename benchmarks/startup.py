"""Starting."""

import time
from contextlib import suppress

import psutil

from benchmarks.measure import command, report, seconds
from tests.support.folders import scratch
from tests.support.servers import ENVIRONMENT, VEDETTE, Server
from vedette.core.worker import Worker


def start(folder, environment):
    """Start and stop a server. Describe the start, with the process that compiles for it."""
    server, peak = Server(folder, environment=environment), 0

    def sample():
        nonlocal peak
        with suppress(psutil.Error):
            family = psutil.Process().children(recursive=True)
            peak = max(peak, sum(member.memory_info().rss for member in family))

    with Worker("sampler", sample, pause_s=0.1):
        started = time.perf_counter()
        server.start()
        taken, cpu = time.perf_counter() - started, sum(psutil.Process(server.process.pid).cpu_times()[:4])
    server.stop()
    return f"{taken:.1f} s, {cpu:.1f} CPU s, {peak / 1e6:.0f} MB"


def main():
    report("vedette --help", command("--help"))
    with scratch() as folder:
        own = ENVIRONMENT | {"NUMBA_CACHE_DIR": str(folder / "kernels")}
        for what in ("first start, which compiles", "second start"):
            report(f"vedette serve, {what}", start(folder / "data", own))
        image = own | {"NUMBA_CPU_NAME": "generic"}
        assert psutil.Popen([*VEDETTE, "compile"], env=image).wait() == 0
        report(
            "vedette serve, first start after the image's `vedette compile`", start(folder / "image", image)
        )
        Server(folder / "data").start().stop()
        demo = Server(folder / "demo", command="demo")
        report("vedette demo, with three weeks learned", f"{seconds(demo.start):.1f} s")
        demo.stop()
