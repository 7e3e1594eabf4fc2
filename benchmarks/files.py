"""Files, on the command line. `python -m benchmarks.files 1000` takes large files of that many megabytes."""

import sys

import numpy as np
import polars as pl

from benchmarks.measure import command, report, sensor_values
from tests.support.folders import scratch

LARGE_MB = 250


def wide(rows, series):
    times = (1_300_000_000_000 + 10_000 * np.arange(rows)).astype("datetime64[ms]")
    return pl.DataFrame(sensor_values(rows, series, every_s=10)).with_columns(time=times)


def long(rows, series):
    table = wide(rows // series, series).unpivot(index="time", variable_name="metric")
    return table.with_columns(device=pl.lit("plant")).sort("time", maintain_order=True)


def write(table, path):
    table.write_csv(path, datetime_format="%Y-%m-%d %H:%M:%S")


def main():
    for rows, series in [(10_000, 1), (1_000_000, 1), (10_000_000, 1), (100_000, 100)]:
        with scratch() as folder:
            path, size = folder / "readings.csv", f"{rows:,} rows by {series}"
            write(wide(rows, series), path)
            report(f"scan, {size}", command("scan", path))
            report(f"scan --report, {size}", command("scan", path, "--report", folder / "report.html"))
            report(f"import, {size}", command("import", path, "--data", folder / "data"))
            for name in ("out.csv", "out.parquet"):
                report(f"export {name}, {size}", command("export", folder / name, "--data", folder / "data"))
    large_files(LARGE_MB * 10**6)


def large_files(size):
    """The memory should be the same whatever the size. A second import has everything learned again."""
    shapes = {
        "one series, shuffled": lambda: wide(size // 26, 1).sample(fraction=1, shuffle=True, seed=0),
        "100 columns": lambda: wide(size // 610, 100),
        "long, 100 series, newest first": lambda: long(size // 42, 100).reverse(),
    }
    for shape, make in shapes.items():
        with scratch() as folder:
            write(make(), path := folder / "readings.csv")
            what = f"{path.stat().st_size / 1e6:,.0f} MB, {shape}"
            report(
                f"scan --report, {what}", command("scan", path, "--json", "--report", folder / "report.html")
            )
            for verb in ("import", "import again"):
                report(
                    f"{verb}, {what}", command("import", path, "--data", folder / "data", "--timezone", "UTC")
                )


if __name__ == "__main__":
    large_files(int(sys.argv[1]) * 10**6) if sys.argv[1:] else main()
