"""What the benchmarks share."""

import statistics
import subprocess
import time
from contextlib import suppress

import numpy as np
import psutil

from tests.support.servers import ENVIRONMENT, VEDETTE


def report(what, result):
    print(f"{what:<72} {result}", flush=True)


def seconds(action, repeats=1):
    """The median time that it takes."""
    taken = []
    for _ in range(repeats):
        started = time.perf_counter()
        action()
        taken.append(time.perf_counter() - started)
    return statistics.median(taken)


def command(*arguments):
    """Run the command line, and describe its time and its peak memory, sampled every 10 ms."""
    started, peak = time.perf_counter(), 0
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    process = psutil.Popen([*VEDETTE, *map(str, arguments)], env=ENVIRONMENT, **quiet)
    while process.poll() is None:
        with suppress(psutil.Error):
            peak = max(peak, process.memory_info().rss)
        time.sleep(0.01)
    assert process.returncode == 0, arguments
    return f"{time.perf_counter() - started:.2f} s, {peak / 1e6:,.0f} MB"


def cpu_seconds(process):
    return sum(psutil.Process(process.pid).cpu_times()[:2])


def wait_for_quiet(server, for_s=0.5, busy_share=0.04, patience_s=60):
    """Wait until the server has used less than that share of a core for so long."""
    for _ in range(round(patience_s / for_s)):
        before_s = cpu_seconds(server.process)
        time.sleep(for_s)
        if cpu_seconds(server.process) - before_s < busy_share * for_s:
            return


def sensor_values(rows, series, every_s, seed=0):
    """Two-decimal readings with a daily rhythm and noise, rows by series."""
    random = np.random.default_rng(seed)
    day = np.sin(2 * np.pi * every_s * np.arange(rows) / 86_400)[:, None]
    return (random.uniform(-20, 80, series) + 3 * day + random.normal(0, 0.3, (rows, series))).round(2)
