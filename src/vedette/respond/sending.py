"""One attempt to send one message, through Apprise, which is imported late because that is slow."""

import logging
import re
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any
from urllib.parse import quote, unquote, urlencode

from vedette.core.errors import InputError, VedetteError
from vedette.core.incident import Notice
from vedette.core.settings import Secret

if TYPE_CHECKING:
    from vedette.respond.pictures import Pictures

TIMEOUT_S = 30

_TYPES = {"minor": "info", "warning": "warning", "alarm": "failure", "critical": "failure"}
_HIGHEST = ("max", "emergency", "critical", "now", "urgent", "high", "P1")
_ROOM_FOR_LINKS = 1000
# To others, such as ntfy and Pushover, Apprise sends each further attachment as a message of its own.
_TAKE_SEVERAL = ("E-Mail", "Signal API", "JSON", "XML", "Form")

# Apprise's log lines can quote a URL's secrets, and a failure is reported by the caller anyway.
logging.getLogger("apprise").propagate = False


class SendError(VedetteError):
    pass


def check_url(url: Secret) -> None:
    _service(url.reveal())


def send_test(url: Secret) -> None:
    body = "This is a test. Alerts will arrive here."
    send(url, Notice(channel="", kind="test", severity="minor", title="Vedette", body=body, created_ns=0), {})


def send(url: Secret, notice: Notice, links: Mapping[str, str], pictures: "Pictures | None" = None) -> None:
    """`links` are the answers that can be given, by their labels. Raises SendError."""
    import apprise
    from apprise.attachment.memory import AttachMemory

    service = _service(url.reveal())
    options, body = _options(service, notice, links), notice.body
    if links and "actions" not in options:
        shown = list(links.items())[: None if service.body_maxlen >= _ROOM_FOR_LINKS else 1]
        body += "\n\n" + "\n".join(f"{label}: {link}" for label, link in shown)
    if options:
        service = _service(
            url.reveal() + ("&" if "?" in url.reveal() else "?") + urlencode(options, quote_via=quote)
        )

    def attempt(attachment: Any) -> Any:
        kind = "success" if notice.kind == "clear" else _TYPES[notice.severity]
        return apprise.Apprise(service).notify(
            body, notice.title, kind, "text", attach=attachment, timeout=TIMEOUT_S
        )

    # A service may refuse a picture, as ntfy does without an attachment folder. The words matter more.
    if pictures and service.attachment_support:
        files = pictures.apart() if service.service_name in _TAKE_SEVERAL else pictures.as_one()
        if files and attempt([AttachMemory(file.content, file.name, file.content_type) for file in files]):
            return
    if not (result := attempt(None)):
        raise SendError(
            _without_secrets(" ".join(entry.message for entry in result.logs()), url) or "It failed."
        )


def _service(url: str) -> Any:
    import apprise

    # Without the masks, messages would point to an icon on Apprise's own site.
    plain = apprise.AppriseAsset(
        app_id="Vedette",
        app_desc="Vedette",
        image_url_mask=False,
        image_url_logo=False,
        image_path_mask=False,
    )
    if (service := apprise.Apprise.instantiate(url, plain)) is None:
        raise InputError(
            "That is not a URL that Apprise can use. It looks like ntfy://host/topic or mailto://..."
        )
    return service


def _options(service: Any, notice: Notice, links: Mapping[str, str]) -> dict[str, str]:
    """What the service can do beyond text, going by its own list of options."""
    options = {}
    if notice.severity == "critical" and (values := service.template_args.get("priority", {}).get("values")):
        names = list(values.values() if isinstance(values, Mapping) else values)
        options["priority"] = next((name for name in _HIGHEST if name in names), str(names[-1]))
    if links and service.service_name == "ntfy":
        options["actions"] = "; ".join(f"http, {label}, {link}, clear=true" for label, link in links.items())
        options["click"] = next(iter(links.values()))
    return options


def _without_secrets(text: str, url: Secret) -> str:
    """Any long part of the URL past its scheme may be a token or a private topic."""
    for part in sorted(re.findall(r"[^/:@?&=]{4,}", url.reveal().partition("://")[2]), key=len, reverse=True):
        text = text.replace(part, "***").replace(unquote(part), "***")
    return text[:300]
