"""Every watcher that the engine runs, and all that they are told."""

from typing import Self

from msgspec import structs

from vedette.core.series import SeriesIndex
from vedette.core.watcher import Watcher
from vedette.detect.registry import build_detectors
from vedette.detect.settings import DetectSettings


class WatcherSettings(DetectSettings, frozen=True):
    """The detectors' settings, with those of the watchers in the layers above. They are journaled whole."""

    @classmethod
    def including(cls, settings: DetectSettings) -> Self:
        return settings if isinstance(settings, cls) else cls(**structs.asdict(settings))


def build_watchers(series: SeriesIndex, settings: WatcherSettings) -> list[Watcher]:
    return [
        *build_detectors(series, settings),
    ]
