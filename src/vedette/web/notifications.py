"""Routes for notification channels, and for answering a message by its links."""

from typing import Annotated, Any

from fastapi import APIRouter, Request, Response

from vedette.alerts import sending
from vedette.alerts.addresses import AnyAddress
from vedette.alerts.answers import LABELS, Answer, Ticket
from vedette.core import words
from vedette.core.alert import Alert
from vedette.core.errors import ForbiddenError, InputError, NotFoundError
from vedette.core.names import unused
from vedette.engine.services import Services
from vedette.web.access import Administering, TheServices, needs
from vedette.web.bodies import json_body
from vedette.web.pages.frame import page
from vedette.web.pages.lists import FORMS
from vedette.web.pages.standing import Standing
from vedette.web.replies import json_reply
from vedette.web.settings import Editor, new_key, put_entry

router = APIRouter(tags=["Notifications"])

_SIGNED: dict[str, Any] = {"security": [{"SignedLink": ["respond"]}]}


@router.get("/api/channels", dependencies=[needs("view")])
def list_channels(services: TheServices) -> Response:
    """List the channels, each with how many messages wait, and why the last attempt failed, or null."""
    standing = Standing(services)
    standing.answers.whole()
    return json_reply(
        [
            {
                "id": channel.key,
                "name": channel.label,
                "waiting": state.waiting,
                "trouble": state.trouble or None,
            }
            for channel in services.settings.channels
            for state in [standing.channel(channel.key)]
        ]
    )


@router.post("/api/channels")
def add_channel(
    services: TheServices,
    editor: Editor,
    grant: Administering,
    address: Annotated[AnyAddress, json_body(AnyAddress)],
) -> Response:
    """Add a channel by its `service`: `ntfy`, `telegram`, `email`, `webhook` or `other`."""
    url, channels, key = address.url(), services.settings.channels, new_key(services)
    if same := next((one for one in channels if one.url.reveal() == url), None):
        raise InputError(f"The channel {same.label} has that address already.")
    name = unused(words.one_line(address.name) or address.title, {one.label for one in channels})
    put_entry(services, editor, grant, "notify", key, {**FORMS["notify"].preset, "url": url, "name": name})
    return json_reply({"key": key, "name": name})


@router.post("/api/channels/{id}/test", status_code=204, dependencies=[needs("respond")])
def test_channel(services: TheServices, id: str) -> None:
    """Send a test message now. If that fails, the reply says why, and the test is tried again."""
    channel = next(
        (channel for channel in services.settings.channels if id in (channel.key, channel.name)), None
    )
    if channel is None:
        raise NotFoundError(f'There is no channel "{id}".')
    try:
        services.delivery.test(channel)
    except sending.SendError as error:
        raise InputError(f"The message did not reach {channel.label}. {error}") from error


@router.get("/answer/{token}/{answer}", openapi_extra=_SIGNED)
def ask_to_confirm(request: Request, services: TheServices, token: str, answer: Answer) -> Response:
    """Show a page with the buttons. It changes nothing, since mail scanners open links too."""
    _, alert = _ticketed(services, token)
    return page(request, "answer.html", alert=alert, chosen=answer, labels=LABELS, done=False)


@router.post("/answer/{token}/{answer}", openapi_extra=_SIGNED)
def give_answer(request: Request, services: TheServices, token: str, answer: Answer) -> Response:
    ticket, alert = _ticketed(services, token)
    who = f"a link sent to {ticket.channel}"
    if answer == "ack":
        services.alerts.acknowledge(alert.incident or alert.id, who)
    else:
        services.feedback.verdict(alert, answer == "real", who)
    reply = page(request, "answer.html", alert=alert, chosen=answer, labels=LABELS, done=True)
    reply.headers["Access-Control-Allow-Origin"] = "*"  # ntfy's web app presses buttons from its own origin.
    return reply


def _ticketed(services: Services, token: str) -> tuple[Ticket, Alert]:
    ticket = services.delivery.links.check(token, services.clock())
    if (alert := services.store.alerts.get(ticket.alert)) is None:
        raise ForbiddenError("This link is not valid.")
    return ticket, alert
