"""The operating modes, rules and redundant sensors of a device, group or place."""

import asyncio
from collections.abc import Callable
from functools import lru_cache
from typing import TYPE_CHECKING, Annotated, NamedTuple

import numpy as np
from fastapi import APIRouter, Depends, Query, Request, Response

from vedette.core.errors import InputError, NotFoundError
from vedette.core.partitions import SiteQuestion
from vedette.core.times import LATEST, to_datetime
from vedette.engine.services import Services
from vedette.web.access import TheServices
from vedette.web.pages.frame import page, signed_in
from vedette.web.pages.survey import Device, Surveyor
from vedette.web.replies import json_reply, link
from vedette.web.shell import provided

if TYPE_CHECKING:
    from vedette.features.reports.insight import Study

_COLOURS = ("#2b7bd0", "#2eb89c", "#c98413", "#9a6bd6", "#5f9e3a", "#d667a5", "#3aa7c9", "#8a8f98")
_NONE_COLOUR = "#e0452b"

router = APIRouter(dependencies=[signed_in()])


class Studies:
    """Makes one study at a time, so that waiters hold no thread. It keeps a few for their pictures."""

    def __init__(self, services: Services) -> None:
        self._services, self._turn = services, asyncio.Lock()
        self.of = lru_cache(4)(self._study)

    async def in_turn(self, reply: Callable[[], Response]) -> Response:
        async with self._turn:
            return await asyncio.to_thread(reply)

    def _study(self, ids: tuple[int, ...], end_ns: int) -> "Study":
        from vedette.features.reports.insight import Study

        return Study.of(self._services.store, ids, end_ns)


TheStudies = Annotated[Studies, provided(Studies)]


class Subject(NamedTuple):
    kind: str
    name: str
    title: str
    ids: tuple[int, ...]
    left_out: int = 0
    """How many of its devices are in other partitions than the one that has most."""

    @property
    def query(self) -> dict[str, str]:
        return {self.kind: self.name}


class HowManyBelong(SiteQuestion[int], frozen=True):
    kind: str
    name: str


def members_of(surveyor: Surveyor, asked: HowManyBelong) -> list[Device]:
    def name_of(one: Device) -> str | None:
        if asked.kind == "group":
            return surveyor.services.of_device(one.name).group
        return one.name if asked.kind == "device" else one.place

    return [one for one in surveyor.current().devices if asked.name and name_of(one) == asked.name]


def _subject(
    request: Request, services: TheServices, device: str = "", group: str = "", place: str = ""
) -> Subject:
    kind, name = ("device", device) if device else ("group", group) if group else ("place", place)
    partitions, asked = services.store.partitions, HowManyBelong(kind, name)
    answers = partitions.ask(asked)
    counts = answers.replies
    partitions.require(max(counts, key=counts.__getitem__) if any(counts.values()) else None)
    if not (members := members_of(request.app.state.surveyor, asked)):
        answers.whole()
        raise NotFoundError(f'No {kind} called "{name}" has readings.')
    ids = tuple(id_ for one in members for id_ in one.series)
    return Subject(kind, name, members[0].title if device else name, ids, sum(counts.values()) - len(members))


ThisSubject = Annotated[Subject, Depends(_subject)]


@router.get("/insight")
async def insight_page(
    request: Request, studies: TheStudies, services: TheServices, subject: ThisSubject, explain: str = ""
) -> Response:
    """Show what has been learned of some series. `explain` is "modes", "alerts" or a series' id."""

    def reply() -> Response:
        own = services.of_device(subject.name) if subject.kind == "device" else None
        about, now_ns = {"subject": subject, "settings": own}, services.clock()
        try:
            study = studies.of(subject.ids, now_ns)
        except InputError as error:
            return page(request, "insight/page.html", 200, study=None, lack=str(error), **about)
        choices = {"modes": "The modes", "alerts": "The alerts"}
        choices |= {
            str(id_): one.name for id_, one in zip(study.sample.ids, study.table.features, strict=True)
        }
        chosen = explain if explain in choices else "modes"
        whole = {"modes": study.explain_modes, "alerts": study.explain_alerts}.get(chosen)
        return page(
            request,
            "insight/page.html",
            200,
            study=study,
            choices=choices,
            chosen=chosen,
            found=whole() if whole else study.explain_series(int(chosen)),
            picture=link("/insight/picture", at=now_ns, **subject.query),
            **about,
        )

    return await studies.in_turn(reply)


@router.get("/insight/picture")
async def modes_over_time(
    request: Request,
    studies: TheStudies,
    services: TheServices,
    subject: ThisSubject,
    at: Annotated[int, Query(ge=0, le=LATEST)],
) -> Response:
    """Return a Plotly figure with a lane per mode. `at` is when the page was made, in nanoseconds."""

    def reply() -> Response:
        study = studies.of(subject.ids, at)
        places = study.modal.place(study.sample.cells)
        times = np.array(
            [f"{to_datetime(ns, services.zone):%Y-%m-%d %H:%M:%S}" for ns in study.sample.times_ns.tolist()]
        )
        names = [name.capitalize() for name in study.modal.modes.names]
        lanes = [*zip(range(len(names)), names, _COLOURS, strict=False), (-1, "None", _NONE_COLOUR)]
        data = [
            {
                "x": (own := times[places == place].tolist()),
                "y": [place % len(lanes)] * len(own),
                "mode": "markers",
                "marker": {"symbol": "line-ns", "size": 16, "line": {"color": colour, "width": 2}},
                "hovertemplate": f"{name}<br>%{{x}}<extra></extra>",
            }
            for place, name, colour in lanes
        ]
        ticks = {"tickvals": list(range(len(lanes))), "ticktext": [f"{name} " for _, name, _ in lanes]}
        layout = {
            "height": 60 + 36 * len(lanes),
            "showlegend": False,
            "xaxis": {"type": "date", "tickangle": 0, "nticks": 5, "range": times[[0, -1]].tolist()},
            "yaxis": {"range": [len(lanes) - 0.5, -0.5], "showgrid": False, **ticks},
        }
        last = f"in {names[places[-1]].lower()}" if places[-1] >= 0 else "in no known mode"
        caption = (
            f"{np.sum(places < 0):,} of {len(places):,} moments are in no known mode. The latest is {last}."
        )
        return json_reply(
            {"title": "Over time", "caption": caption, "figure": {"data": data, "layout": layout}}
        )

    return await studies.in_turn(reply)


@router.get("/incidents/{id}/mode")
async def mode_of_incident(request: Request, studies: TheStudies, services: TheServices, id: str) -> Response:
    """Show the mode of an incident, as a part of its page. This changes nothing about the incident."""

    def reply() -> Response:
        from vedette.features.reports.insight import cross_check

        incident = services.alerts.incident(id)
        lead, check, lack = incident.lead, None, ""
        ids = list(dict.fromkeys([lead.series, *services.store.series.of_device(lead.device)]))
        alert = services.store.alerts.get(lead.alert)
        if alert and alert.kind == "silent":
            lack = "A silence has no readings to compare."
        else:
            try:
                end_ns = (alert and alert.ended_ns) or incident.closed_ns or services.clock()
                check = cross_check(services.store, ids, lead.time_ns, max(end_ns, lead.time_ns))
            except InputError as error:
                lack = str(error)
        return page(request, "insight/check.html", check=check, lack=lack, device=lead.device)

    return await studies.in_turn(reply)
