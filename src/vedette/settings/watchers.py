"""Every watcher that the engine runs, and all that they are told."""

from typing import ClassVar

from msgspec import Struct, structs

from vedette.core.extensions import extensions
from vedette.core.series_index import SeriesIndex
from vedette.core.watcher import Watcher
from vedette.detect.registry import build_detectors
from vedette.detect.settings import DetectSettings
from vedette.learn.live.models import Models
from vedette.learn.live.settings import ModelSettings
from vedette.settings.parts import part_of


class WatcherPart(Struct, frozen=True):
    """All that a feature's own watcher is told. Every field needs a default."""

    def build(self, series: SeriesIndex) -> Watcher:
        raise NotImplementedError


# A journal may hold the fields of a watcher that is not run here.
class WatcherSettings(DetectSettings, frozen=True, forbid_unknown_fields=False):
    """The share of the settings that the watchers use. It is journaled whole, so a replay has it too."""

    part_kinds: ClassVar[tuple[type[WatcherPart], ...]] = ()

    models: tuple[ModelSettings, ...] = ()

    @staticmethod
    def including(settings: DetectSettings) -> "WatcherSettings":
        return (
            settings if isinstance(settings, WatcherSettings) else WatcherSettings(**structs.asdict(settings))
        )

    def build(self, series: SeriesIndex) -> list[Watcher]:
        return [
            *build_detectors(series, self),
            Models(series, self.models),
            *(part_of(self, kind).build(series) for kind in self.part_kinds),
            *(build(series, self) for build in extensions("watchers").values()),
        ]
