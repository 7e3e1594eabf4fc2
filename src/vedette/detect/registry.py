"""The watchers that run on every site and every file."""

from collections.abc import Callable

from vedette.core.series_index import SeriesIndex
from vedette.core.watcher import Watcher
from vedette.detect.durations import DurationsWatcher
from vedette.detect.normal import NormalWatcher
from vedette.detect.reference import ReferenceWatcher
from vedette.detect.rules.watcher import Rules
from vedette.detect.running import RunningStates
from vedette.detect.settings import DetectSettings
from vedette.detect.silence import Silence
from vedette.detect.together import TogetherWatcher
from vedette.detect.verdicts.watcher import Verdicts

WatcherType = Callable[[SeriesIndex, DetectSettings], Watcher]

LEARNERS: list[WatcherType] = [
    lambda series, settings: ReferenceWatcher(series, settings, NormalWatcher(series, settings)),
    TogetherWatcher,
    DurationsWatcher,
]
"""The watchers that learn a normal from values."""


def build_detectors(series: SeriesIndex, settings: DetectSettings) -> list[Watcher]:
    def learners() -> list[Watcher]:
        return [learner(series, settings) for learner in LEARNERS]

    learned = Verdicts(series, settings, RunningStates(series, settings, learners))
    return [Silence(series, settings), learned, Rules(series, settings)]
