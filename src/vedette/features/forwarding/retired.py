"""Tells the centre of the series that a site has given up, so that they are not missed there."""

from collections.abc import Iterator, Mapping

import numpy as np

from vedette.core.series import Series, SeriesKey
from vedette.core.series_index import SeriesIndex
from vedette.engine.services import Services
from vedette.features.forwarding.members import MemberSite
from vedette.store.sites import at_site

MOST_RETIRED = 5000
"""The newest so many are named, since the list may go in any parcel."""


class RetiredSeries:
    """The site's side, for one thread at a time."""

    def __init__(self, services: Services) -> None:
        self._services, self._index = services, services.store.series
        self._seen: object = None
        self._keys: list[SeriesKey] = []

    def keys(self) -> list[SeriesKey]:
        index, retired = (
            self._index,
            np.flatnonzero(self._services.runner.pipeline.silence.retired()).tolist(),
        )
        if (seen := (index.revision, len(index), retired)) != self._seen:
            ended = (
                (one for one in index if one.fate and not one.is_in_other_unit) if index.has_detours else ()
            )
            keys = [one.key for one in ended if not self._is_in_use(one)]
            keys += [index[id_].key for id_ in retired if not index[id_].fate]
            self._seen, self._keys = seen, list(dict.fromkeys(keys))[-MOST_RETIRED:]
        return self._keys

    def _is_in_use(self, series: Series) -> bool:
        """A deleted series may have begun anew."""
        return (id_ := self._index.find(series)) is not None and self._index[id_].key == series.key


def retired_at_sites(index: SeriesIndex, members: Mapping[str, MemberSite]) -> Iterator[int]:
    """Yield the ids that the sites' retired series have at the centre."""
    for site, member in list(members.items()):
        for device, metric, tags in member.setup.retired:
            if (id_ := index.find(Series(at_site(device, site), metric, tags))) is not None:
                yield id_
