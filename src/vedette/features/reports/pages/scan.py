"""A file from the browser: its preview, and then its scan or its import."""

import asyncio
import base64
import hashlib
import re
import secrets
from typing import TYPE_CHECKING, Annotated, Generic, NamedTuple, TypeVar

from fastapi import APIRouter, Query, Request, Response

from vedette.core.errors import BusyError, LimitError, NotFoundError
from vedette.core.table import Table
from vedette.features.reports.pages.choices import TheChoices, without_options
from vedette.store.imports import import_everywhere
from vedette.web.access import TheServices, needs
from vedette.web.bodies import read_body
from vedette.web.pages.frame import HEADERS, packed, page, signed_in
from vedette.web.replies import json_reply
from vedette.web.shell import provided

if TYPE_CHECKING:
    from vedette.features.reports.uploads import Reading, Upload

LARGEST_FILE = 32 << 20
UPLOADS_KEPT, REPORTS_KEPT, KEPT_S = 2, 4, 3600

router = APIRouter()

T = TypeVar("T")
FileName = Annotated[str, Query(max_length=255)]


class ScanReport(NamedTuple):
    name: str
    html: str


class Latest(Generic[T]):
    """The latest few of something, kept for an hour. Used on the event loop."""

    def __init__(self, most: int, gone: str) -> None:
        self._most, self._gone = most, gone
        self._kept: dict[str, T] = {}

    def add(self, thing: T) -> str:
        id_ = secrets.token_hex(16)
        self._kept = dict([*self._kept.items(), (id_, thing)][-self._most :])
        asyncio.get_running_loop().call_later(KEPT_S, lambda: self._kept.pop(id_, None))
        return id_

    def __getitem__(self, id_: str) -> T:
        if id_ not in self._kept:
            raise NotFoundError(self._gone)
        return self._kept[id_]


class Files:
    def __init__(self) -> None:
        self.reading = asyncio.Lock()
        self.uploads: Latest[Upload] = Latest(UPLOADS_KEPT, "That file is no longer kept. Send it again.")
        self.reports: Latest[ScanReport] = Latest(
            REPORTS_KEPT, "That report is no longer kept. Scan the file again."
        )


TheFiles = Annotated[Files, provided(Files)]


@router.get("/scan", dependencies=[signed_in("respond")])
def choose_file(request: Request) -> Response:
    return page(request, "scan/choose.html", largest=LARGEST_FILE)


@router.post("/api/uploads", dependencies=[needs("respond")])
async def keep_file(request: Request, files: TheFiles, name: FileName = "The file") -> Response:
    """Keep the table file in the body, to scan or import. The reply names the `page` with its preview."""
    id_ = files.uploads.add(await _receive(request, name))
    return json_reply({"id": id_, "page": f"/scan/files/{id_}"})


@router.get("/scan/files/{id}", dependencies=[signed_in("respond")])
async def show_preview(
    request: Request, files: TheFiles, services: TheServices, choices: TheChoices, id: str
) -> Response:
    upload = files.uploads[id]
    async with files.reading:
        preview = await asyncio.to_thread(upload.preview, _reading(choices, services))
    problem, asked = without_options(preview.refusal or preview.objection)
    return page(
        request,
        "scan/preview.html",
        id=id,
        name=upload.name,
        device=choices.device_of(upload.name),
        choices=choices,
        preview=preview,
        problem=problem,
        asked=asked,
        notes=[without_options(note).text for note in preview.notes],
    )


@router.post("/api/uploads/{id}/scan", dependencies=[needs("respond")])
async def scan_kept_file(files: TheFiles, services: TheServices, choices: TheChoices, id: str) -> Response:
    """Scan a file without storing it. The reply names the `page` with its report."""
    async with files.reading:
        return await _scan(files.uploads[id], files, services, choices)


@router.post("/api/uploads/{id}/import", dependencies=[needs("administer")])
async def import_kept_file(files: TheFiles, services: TheServices, choices: TheChoices, id: str) -> Response:
    """Store a file's readings, as `vedette import` does. Answers once they are stored."""
    upload, store = files.uploads[id], services.store

    def bring_in() -> Table:
        table = upload.table(_reading(choices, services), choices.device_of(upload.name))
        import_everywhere(table, store.partitions, store.inbox)
        return table

    async with files.reading:
        table = await asyncio.to_thread(bring_in)
    return json_reply({"series": len(table.series)})


@router.post("/api/scans", dependencies=[needs("respond")])
async def scan_file(
    request: Request, files: TheFiles, services: TheServices, choices: TheChoices, name: FileName = "The file"
) -> Response:
    """Scan the table file in the body without storing it. The reply names the `page` with its report."""
    if files.reading.locked():
        raise BusyError("Another file is being read. Try again in a moment.")
    async with files.reading:
        return await _scan(await _receive(request, name), files, services, choices)


def _reading(choices: TheChoices, services: TheServices) -> "Reading":
    from vedette.features.reports.uploads import Reading

    options, device = choices.options(services.zone), choices.device.strip() or None
    return Reading(options, choices.keep_last, device, list(services.store.series))


async def _receive(request: Request, name: str) -> "Upload":
    from vedette.features.reports.uploads import Upload  # The table reader is slow to import.

    try:
        return Upload(name, await read_body(request, LARGEST_FILE))
    except LimitError as error:
        raise LimitError(
            f"{name} is over {LARGEST_FILE >> 20} MiB. Use `vedette scan` or `vedette import` for it."
        ) from error


async def _scan(upload: "Upload", files: Files, services: TheServices, choices: TheChoices) -> Response:
    options, sensitivity = choices.options(services.zone), services.settings.detect.sensitivity
    html = await asyncio.to_thread(upload.report, options, sensitivity, services.settings.units)
    return json_reply({"page": f"/scan/{files.reports.add(ScanReport(upload.name, html))}"})


@router.get("/scan/{id}", dependencies=[signed_in("respond")])
def show_report(request: Request, files: TheFiles, id: str) -> Response:
    return page(request, "scan/report.html", id=id, name=files.reports[id].name)


@router.get("/scan/{id}/report.html", dependencies=[signed_in("respond")])
def report_itself(request: Request, files: TheFiles, id: str) -> Response:
    """Serve a report, one file with inline parts, in a sandbox: no origin, network or other script."""
    html = files.reports[id].html
    # Users' text is escaped, so none of it can pass for a script here.
    scripts = re.findall(r"<script\b[^>]*>(.*?)</script>", html, re.DOTALL)
    digests = [base64.b64encode(hashlib.sha256(script.encode()).digest()).decode() for script in scripts]
    allowed = " ".join(f"'sha256-{digest}'" for digest in digests)
    policy = (
        f"sandbox allow-scripts; default-src 'none'; script-src {allowed}; style-src 'unsafe-inline'; "
        "img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'self'"
    )
    return packed(request, html.encode(), "text/html", headers={**HEADERS, "Content-Security-Policy": policy})
