"""`make bench` runs every benchmark; `make bench ARGS="writes files"` runs those named."""

import importlib
import os
import platform
import sys

BENCHMARKS = [
    "startup",
    "files",
    "python",
    "writes",
    "small_site",
    "memory",
    "soak",
    "history",
    "influxql",
    "sql",
    "offsite",
    "cluster",
    "faults",
    "mqtt",
    "alerts",
    "actuators",
    "investigation",
    "dashboard",
    "owner",
    "rules",
    "protection",
    "field",
    "detection",
    "verdicts",
    "together",
    "classify",
    "forecast",
    "early_warnings",
    "fusion",
    "control",
    "proportional",
    "naming",
    "vision",
    "cameras",
    "gauges",
    "evidence",
    "navigation",
    "robot",
    "bearings",
    "beds",
    "sound",
    "words",
    "flows",
    "costs",
    "insight",
    "mood",
    "group_scores",
    "pixels",
    "floors",
]

names = sys.argv[1:] or BENCHMARKS
if unknown := set(names) - set(BENCHMARKS):
    sys.exit(f"No benchmark is called {', '.join(unknown)}. There are: {', '.join(BENCHMARKS)}")
print(f"{platform.platform()}, {os.cpu_count()} cores, Python {platform.python_version()}")
sys.argv[1:] = []
for name in names:
    module = importlib.import_module(f"benchmarks.{name}")
    print(f"\n## {module.__doc__.splitlines()[0]}\n", flush=True)
    module.main()
