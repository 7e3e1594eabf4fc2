"""The route that answers SQL."""

from typing import Literal

import msgspec
from fastapi import APIRouter, Request, Response

from vedette.core.errors import InputError
from vedette.core.zones import find_zone
from vedette.engine.services import Services
from vedette.store import confined, imports, site_tables, sql
from vedette.web.access import TheServices, needs
from vedette.web.bodies import documented, read_body
from vedette.web.queries import Allowance, Queries

router = APIRouter(prefix="/api", tags=["Readings"])


class Asked(msgspec.Struct, forbid_unknown_fields=True):
    query: str


def answer_questions(services: Services) -> None:
    store = services.store
    site_tables.answer_questions(store, store.partitions)
    imports.answer_questions(store.inbox, store.partitions)


@router.post("/sql", dependencies=[needs("view")], openapi_extra=documented(Asked))
async def select(
    request: Request, services: TheServices, format: Literal["json", "csv"] = "json", timezone: str = ""
) -> Response:
    """Answer one SELECT on the tables of `vedette sql`. The body is the query itself, or JSON that has it."""
    query, queries = _query_in(await read_body(request)), request.app.state.queries
    zone = find_zone(timezone) if timezone else services.zone
    assert isinstance(queries, Queries)

    def job(allowance: Allowance) -> bytes:
        store = services.store
        parts = [
            sql.part_of(store, query, store.partitions.own or 0),
            *site_tables.parts_of_others(store.partitions, store.borrower, query, zone.key),
        ]
        tables = sql.tables(parts, zone.key)
        question = confined.Question(query, tables, format == "csv", queries.seconds, queries.memory_mib)
        return confined.answer(question, allowance.check)

    reply = await queries.run(request, job, fresh=False)
    return Response(reply, media_type="text/csv" if format == "csv" else "application/json")


def _query_in(body: bytes) -> str:
    try:
        text = body.decode("utf-8-sig").strip()
        return msgspec.json.decode(text, type=Asked).query if text.startswith("{") else text
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise InputError(f'Send the query as UTF-8 text, or as {{"query": "SELECT ..."}}: {error}') from error
