"""A cluster on three NATS nodes and PostgreSQL, all on this machine's cores.

One machine's engine gets the same readings already parsed, and journals, scores and archives them, as a
worker does. The first tenth, in which the series are made, is not counted for either.
"""

import time
from contextlib import closing

import psutil

from benchmarks.load import as_lines, posts, readings, send_all
from benchmarks.measure import cpu_seconds, report
from benchmarks.peers import WRITE
from tests.support.clusters import PATIENCE_S, Engines, Nodes, missing_programs
from tests.support.folders import scratch
from tests.support.outages import FAULTS, PARTITIONS, SENSORS, Plant
from tests.support.servers import eventually
from tests.support.sites import SiteSettings, open_site
from vedette.core.times import SECOND
from vedette.engine.warmup import warm_up
from vedette.formats.lineprotocol import LineParser
from vedette.store.folder import Folder

PER_REQUEST, CONNECTIONS = 10_000, 4
LAYOUTS = (1, 1), (1, PARTITIONS), (2, PARTITIONS), (4, PARTITIONS)


def main():
    if missing := missing_programs():
        report("Left out", missing)
        return
    warm_up()
    with Engines() as engines:
        for rows, series in [(10_000, 1000), (100, 100_000)]:
            compare(engines, rows, series)
        with scratch() as folder, Plant(engines, folder) as plant:
            for fault in FAULTS:
                plant.spread()
                # Readings keep coming, so there is always some backlog.
                eventually(lambda: plant.front.get("/health")["backlog"] < 10 * len(SENSORS), PATIENCE_S)
                with plant.suffering(fault) as struck_s:
                    plant.warm_coolers(fault)
                    report(
                        f"From a {fault} to a message from each partition",
                        f"{time.monotonic() - struck_s:.1f} s",
                    )


def compare(engines, rows, series):
    bodies = as_lines(readings(rows, series), PER_REQUEST)
    first, counted = bodies[: len(bodies) // 10], bodies[len(bodies) // 10 :]
    millions = len(counted) * PER_REQUEST / 1e6
    report(f"{millions:.0f} M readings of {series:,} series, per CPU second", "")
    alone_s = on_one_machine(first, counted)
    report("    one machine's engine", f"{millions / alone_s:.2f} M")
    for workers, partitions in LAYOUTS:
        workers_s, front_s, engines_s = in_a_cluster(engines, first, counted, workers, partitions)
        report(
            f"    workers: {workers}, partitions: {partitions}",
            f"{millions / workers_s:.2f} M, or {alone_s / workers_s:.0%}",
        )
        report("        the front end", f"{millions / front_s:.2f} M")
        report("        NATS and PostgreSQL together", f"{millions / engines_s:.2f} M")


def on_one_machine(first, counted):
    with scratch() as folder, open_site(Folder(folder / "data")) as site:
        site.configure(SiteSettings())
        parser = LineParser(site.store.series)
        parts = [[parser.parse(body, SECOND) for body in bodies] for bodies in (first, counted)]
        with site.running():
            for part in parts:
                started_s = time.process_time()
                for start in range(0, len(part), CONNECTIONS):
                    eventually(lambda: not site.intake.busy, PATIENCE_S)
                    stored = [
                        site.intake.submit(parsed, "bench") for parsed in part[start : start + CONNECTIONS]
                    ]
                    stored[-1].result()
                eventually(lambda: not site.runner.backlog, PATIENCE_S)
            return time.process_time() - started_s


def in_a_cluster(engines, first, counted, worker_count, partitions):
    with (
        scratch() as folder,
        closing(engines.cluster(folder / "shared", partitions=partitions)) as cluster,
        Nodes(cluster.where) as nodes,
    ):
        front, *workers = nodes.start("front", *["worker"] * worker_count)
        eventually(lambda: set(front.workers()) == {one.name for one in workers}, PATIENCE_S)

        def spent_s():
            backends = psutil.Process(engines.postgres.pid).children()
            servers = sum(map(cpu_seconds, [*engines.nats.values(), engines.postgres, *backends]))
            return sum(cpu_seconds(one.process) for one in workers), cpu_seconds(front.process), servers

        front.settle()
        for bodies in (first, counted):
            before = spent_s()
            send_all(front.port, posts(WRITE, bodies), CONNECTIONS)
            front.settle()
        return [now_s - then_s for now_s, then_s in zip(spent_s(), before, strict=True)]


if __name__ == "__main__":
    main()
