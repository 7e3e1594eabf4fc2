"""The gauges in force: their readers, their marked photos, and what each shows now."""

import logging
from collections.abc import Iterable
from contextlib import suppress
from typing import TYPE_CHECKING

from vedette.core.errors import InputError, NotFoundError, StoreError, VedetteError
from vedette.core.series import Series
from vedette.engine.services import Services
from vedette.features.cameras.gauges.settings import GaugeSettings, MarkedPhoto
from vedette.store.blocks import Block
from vedette.vision.gauges.marking import Measurement
from vedette.vision.pictures import Picture, read_picture

if TYPE_CHECKING:
    from vedette.vision.gauges.reader import GaugeReader

log = logging.getLogger(__name__)

KEPT_FOR = "gauge"


class Gauges:
    """Usable from any thread. A reader follows from the settings and the marked photo, so none is saved."""

    def __init__(self, services: Services) -> None:
        self._services, self._store = services, services.store
        self.all: tuple[GaugeSettings, ...] = ()
        self._readers: dict[GaugeSettings, GaugeReader] = {}
        self._last: dict[GaugeSettings, tuple[str, Measurement]] = {}

    def configure(self, gauges: tuple[GaugeSettings, ...]) -> None:
        self.all = gauges
        self._readers = {one: reader for one, reader in self._readers.copy().items() if one in gauges}
        self._last = {one: last for one, last in self._last.copy().items() if one in gauges}
        try:
            self._keep({gauge.photo for gauge in gauges})
        except StoreError as error:
            log.error("Marked photos are put aside at the next change of settings or start. %s", error)

    def get(self, camera: str, name: str) -> GaugeSettings:
        if (gauge := next((one for one in self.of_camera(camera) if one.name == name), None)) is None:
            raise NotFoundError(f'The camera "{camera}" has no gauge "{name}".')
        return gauge

    def of_camera(self, camera: str) -> list[GaugeSettings]:
        """Return a camera's gauges, whichever of its names they give."""
        routes = self._store.series.routes
        return [one for one in self.all if routes.get(one.camera, one.camera) == routes.get(camera, camera)]

    def of_view(self, camera: str, view: str) -> list[GaugeSettings]:
        return [gauge for gauge in self.of_camera(camera) if gauge.view == view]

    def of_series(self, series: Series) -> GaugeSettings | None:
        own = self.of_camera(series.device)
        return next((one for one in own if series.metric in (one.name, one.visible.metric)), None)

    def is_due(self, gauge: GaugeSettings, time_ns: int) -> bool:
        return not gauge.during or gauge.during.covers(time_ns, self._services.zone)

    def now(self, gauge: GaugeSettings) -> tuple[Block, Measurement] | None:
        """Return the view's newest photo and what it shows, unless it was taken outside the gauge's hours."""
        photo = self._store.media.latest("photo", gauge.camera, gauge.view)
        return (photo, self.read(gauge, photo)) if photo and self.is_due(gauge, photo.time_ns) else None

    def read(self, gauge: GaugeSettings, photo: Block, picture: Picture | None = None) -> Measurement:
        """Read a gauge in a stored photo. Whatever goes wrong is the reason why there is no value."""
        last = self._last.get(gauge)
        if last and last[0] == photo.id:
            return last[1]
        try:
            if (reader := self._readers.get(gauge)) is None:
                reader = self._readers[gauge] = self.reader_for(gauge)
            measured = reader.read(self.picture(photo) if picture is None else picture)
        except VedetteError as error:
            measured = Measurement(None, f"it has to be marked again. {str(error).rstrip('.')}")
        except Exception:
            log.exception('The gauge "%s" can\'t be read.', gauge.name)
            measured = Measurement(None, "Vedette has a fault, which its log names")
        self._last[gauge] = photo.id, measured
        return measured

    def reader_for(self, marked: MarkedPhoto) -> "GaugeReader":
        """Raise InputError if the marks can't be used."""
        from vedette.vision.gauges.reader import GaugeReader  # It brings SciPy.

        return GaugeReader(self.picture(self.photo_of(marked)), marked.marking)

    def photo_of(self, marked: MarkedPhoto) -> Block:
        if (photo := self._store.media.get(marked.photo)) is None or photo.kind != "photo":
            raise InputError("The photo in which it was marked is not stored here.")
        return photo

    def picture(self, photo: Block) -> Picture:
        return read_picture(self._store.media.read(photo), "The photo")

    def title(self, gauge: GaugeSettings) -> str:
        index = self._store.series
        return Series(index.title(index.routes.get(gauge.camera, gauge.camera)), gauge.name).label

    def unreadable(self) -> Iterable[tuple[GaugeSettings, str]]:
        """Yield each gauge that has no value, with a sentence that says why."""
        for gauge in self.all:
            if (now := self.now(gauge)) and now[1].reason:
                yield gauge, f"In the newest photo, {now[1].reason}."
            elif not now and not self._store.media.latest("photo", gauge.camera, gauge.view):
                of_view = f' of the view "{gauge.view}"' if gauge.view else ""
                yield gauge, f'There is no photo{of_view} from "{gauge.camera}".'

    def _keep(self, marked: set[str]) -> None:
        """Spare these photos from retention, and no longer any others."""
        media = self._store.media
        kept = media.labels(KEPT_FOR).keys()
        for id_ in marked - kept:
            with suppress(NotFoundError):  # The gauge itself will say so.
                media.keep(id_, KEPT_FOR)
        for id_ in kept - marked:
            media.release(KEPT_FOR, id_)
