"""Finds the signed records that a deletion or a merge would change."""

from collections.abc import Iterator
from datetime import date, datetime, time
from urllib.parse import urlencode

import numpy as np

from vedette.core.times import from_datetime
from vedette.core.zones import find_zone
from vedette.engine.services import Services
from vedette.features.reports.records import signed_series
from vedette.features.reports.signoffs import SignOff, all_signoffs
from vedette.formats.parquet import Selection
from vedette.web.extension import SignedRecord, SignedRecords


def signed_records(services: Services, asked: SignedRecords) -> list[SignedRecord]:
    return list(dict.fromkeys(_changed(services, asked)))


def _changed(services: Services, asked: SignedRecords) -> Iterator[SignedRecord]:
    """A record changes if readings of its period leave one of its devices, or come to one."""
    index, view = services.store.series, services.store.history.view
    for one in all_signoffs(services.store.database):
        ids = [
            id_
            for id_, into in asked.moves.items()
            if any(_covers(services, one, device) for device in (index[id_].device, into) if device)
        ]
        zone = find_zone(one.zone) if one.zone else services.zone
        start_ns = from_datetime(datetime.combine(date.fromisoformat(one.first_day), time(), zone))
        signed = Selection(np.array(sorted(ids), np.int32), start_ns, one.until_ns - 1)
        if ids and any(view.read(signed)):
            subject = {"place": one.place} if one.place else {"device": one.device}
            yield SignedRecord(
                f"{one.place or index.title(one.device)}, {one.first_day} to {one.last_day}",
                f"/places/record?{urlencode(subject | {'start': one.first_day, 'end': one.last_day})}",
            )


def _covers(services: Services, signoff: SignOff, device: str) -> bool:
    if signoff.series is not None:
        index = services.store.series
        return any(index[id_].device == device for id_ in signed_series(index, signoff))
    if signoff.place:
        return services.of_device(device).place == signoff.place
    return signoff.device in services.store.series.names(device)
