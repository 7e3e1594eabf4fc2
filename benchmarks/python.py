"""The Python API."""

from functools import partial

import numpy as np

import vedette
from benchmarks.measure import report, seconds, sensor_values


def main():
    vedette.scan(sensor_values(10, 2, 10))
    for rows, series, every_s in [(1000, 1, 10), (1_000_000, 1, 10), (1_000_000, 1, 300), (100_000, 100, 10)]:
        values, times = sensor_values(rows, series, every_s), 1e9 + every_s * np.arange(rows)
        taken = seconds(partial(vedette.scan, values, times), repeats=3)
        report(
            f"scan, {rows:,} rows by {series}, every {every_s} s",
            f"{1e3 * taken:,.1f} ms, {values.size / taken / 1e6:.1f} M readings/s",
        )

    monitor, values = vedette.Monitor(), sensor_values(20_000, 1, 10).ravel().tolist()
    taken = seconds(lambda: [monitor.update(value, 1.6e9 + 10 * row) for row, value in enumerate(values)])
    report("Monitor.update, one reading a call", f"{1e6 * taken / len(values):.0f} µs")
