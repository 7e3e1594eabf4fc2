"""How the partitions are doing, as any process can find out."""

from typing import Any

from nats.js.api import StreamState

from vedette.cluster import leases
from vedette.cluster.cluster import Cluster
from vedette.engine.intake import MAX_BACKLOG

MOST_STREAM_BYTES = 128 << 20
"""A worker that takes over holds the stream's readings in memory."""


class PartitionSurvey:
    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._found: list[tuple[leases.LeaseStanding, StreamState]] = []

    def refresh(self) -> list[dict[str, Any]]:
        """Return a row per partition. In `backlog`, a message that no worker has read counts as one."""
        cluster = self._cluster
        states = cluster.streams.states(cluster.partitions)
        self._found = found = list(zip(leases.standings(cluster.common), states, strict=True))
        return [
            {
                "partition": standing.partition,
                "worker": standing.worker,
                "load": round(standing.progress.load, 3),
                "backlog": _backlog(standing.progress, state),
            }
            for standing, state in found
        ]

    def crowded(self) -> set[int]:
        """Return the partitions too far behind. One caught up takes more, so its large stream is trimmed."""
        return {
            standing.partition
            for standing, state in self._found
            if _backlog(standing.progress, state) > (0 if state.bytes > MOST_STREAM_BYTES else MAX_BACKLOG)
        }


def _backlog(progress: leases.Progress, state: StreamState) -> int:
    return progress.backlog + max(0, state.last_seq - progress.sequence)
