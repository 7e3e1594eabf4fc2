"""One attempt to send one message, through Apprise, which is imported late because that is slow."""

import logging
import re
import sys
from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any
from urllib.parse import quote, unquote, urlencode

from vedette.alerts.fitting import MessageLimits, fit
from vedette.alerts.plugins import instantiate
from vedette.alerts.wording import Text
from vedette.core.errors import InputError, VedetteError
from vedette.core.incident import Notice
from vedette.core.settings import Secret

if TYPE_CHECKING:
    from vedette.alerts.pictures import Pictures

TIMEOUT_S = 30

_TYPES = {"minor": "info", "warning": "warning", "alarm": "failure", "critical": "failure"}
_HIGHEST = ("max", "emergency", "critical", "now", "urgent", "high", "P1")
_NTFY_PRIORITIES = {"minor": "low", "alarm": "high"}
_SHORT = 500
# To others, such as ntfy and Pushover, Apprise sends each further attachment as a message of its own.
_TAKE_SEVERAL = ("E-Mail", "Signal API", "JSON", "XML", "Form")

# Apprise's log lines can quote a URL's secrets, and a failure is reported by the caller anyway.
logging.getLogger("apprise").propagate = False


class SendError(VedetteError):
    pass


def check_url(url: Secret) -> None:
    _service(url.reveal())


def notice_of_test(channel: str, now_ns: int) -> Notice:
    body = "This is a test. Alerts will arrive here."
    return Notice(
        channel=channel, kind="test", severity="minor", title="Vedette", body=body, created_ns=now_ns
    )


def send_test(url: Secret) -> None:
    send(url, notice_of_test("", 0), {})


def fits(url: Secret, notice: Notice, links: Mapping[str, str]) -> bool:
    """Whether the service has room for all of its body."""
    body = fit(notice.title, notice.body, links, _limits(_service(url.reveal())))[0][1]
    return " ".join(body.split()).startswith(" ".join(notice.body.split()))


def send(
    url: Secret,
    notice: Notice,
    links: Mapping[str, str],
    pictures: "Pictures | None" = None,
    may_shorten: bool = False,
) -> bool:
    """Return whether a link went with it, or raise SendError. `links` are the answers, by their labels.

    With `may_shorten`, a long message that fails is tried again at once in a short form, since a server may
    have a lower limit than Apprise knows of.
    """
    import apprise
    from apprise.attachment.memory import AttachMemory

    service = _service(url.reveal())
    if options := _options(service, notice, links, url):
        service = _service(
            url.reveal() + ("&" if "?" in url.reveal() else "?") + urlencode(options, quote_via=quote)
        )
    limits, written = _limits(service), {} if "actions" in options else links

    def attempt(text: Text, attachment: Any = None) -> Any:
        kind = "success" if notice.kind == "clear" else _TYPES[notice.severity]
        return apprise.Apprise(service).notify(
            text[1], text[0], kind, "text", attach=attachment, timeout=TIMEOUT_S
        )

    text, *apart = fit(notice.title, notice.body, written, limits)
    result = None
    # A service may refuse a picture, as ntfy does without an attachment folder. The words matter more.
    if pictures and service.attachment_support:
        files = pictures.apart() if service.service_name in _TAKE_SEVERAL else pictures.as_one()
        if files:
            result = attempt(text, [AttachMemory(one.content, one.name, one.content_type) for one in files])
    if (document := notice.document) and service.attachment_support:
        result = attempt(
            text, AttachMemory(document.text.encode(errors="replace"), document.name, "text/html")
        )
    result = result or attempt(text)
    if not result and may_shorten and limits.size(text[1]) > _SHORT:
        text, *apart = fit(notice.title, notice.body, written, replace(limits, body=_SHORT))
        result = attempt(text)
    if not result:
        raise SendError(
            _without_secrets(" ".join(entry.message for entry in result.logs()), url) or "It failed."
        )
    # The words have arrived, so a link that fails by itself is no reason to send them again.
    is_link_sent = any(map(attempt, apart)) or any(link in text[1] for link in links.values())
    return is_link_sent or "actions" in options


def _limits(service: Any) -> MessageLimits:
    is_unlimited = service.body_maxlen <= 0 or service.overflow_mode == "split"  # Its URL may ask for that.
    return MessageLimits(
        sys.maxsize if is_unlimited else service.body_maxlen,
        max(service.title_maxlen, 0),
        service.overflow_amalgamate_title,
        service.maxlen_in_bytes,
        service.body_max_line_count,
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
    # Apprise knows the web addresses of some services, such as Slack's. Any other is a webhook.
    service = instantiate(url, plain)
    if service is None and re.match(r"https?://", url):
        service = instantiate(_as_webhook(url), plain)
    if service is None:
        raise InputError(
            "That is not a URL that Apprise can use. It looks like ntfy://host/topic, mailto://... or http://..."
        )
    return service


def _as_webhook(url: str) -> str:
    """Apprise takes a query for its own options, and passes on only the fields that begin with a minus."""
    address, _, query = url.partition("#")[0].partition("?")
    fields = "&".join(f"-{field}" for field in query.split("&") if field)
    return f"json{address.removeprefix('http')}?{fields}"


def _ntfy_priority(notice: Notice, url: Secret) -> dict[str, str]:
    """A priority in the URL is the user's choice. A test is never quiet, since it tries the phone."""
    if notice.kind == "test" or re.search(r"[?&]priority=", url.reveal()):
        return {}
    return {"priority": _NTFY_PRIORITIES[notice.severity]} if notice.severity in _NTFY_PRIORITIES else {}


def _options(service: Any, notice: Notice, links: Mapping[str, str], url: Secret) -> dict[str, str]:
    """Return the options for what the service can do beyond text, going by its own list of them."""
    options = {}
    if notice.severity == "critical" and (values := service.template_args.get("priority", {}).get("values")):
        names = list(values.values() if isinstance(values, Mapping) else values)
        options["priority"] = next((name for name in _HIGHEST if name in names), str(names[-1]))
    elif service.service_name == "ntfy":
        options |= _ntfy_priority(notice, url)
    if links and service.service_name == "ntfy":
        options["actions"] = "; ".join(f"http, {label}, {link}, clear=true" for label, link in links.items())
        options["click"] = next(iter(links.values()))
    return options


def _without_secrets(text: str, url: Secret) -> str:
    """Any long part of the URL past its scheme may be a token or a private topic."""
    for part in sorted(re.findall(r"[^/:@?&=]{4,}", url.reveal().partition("://")[2]), key=len, reverse=True):
        text = text.replace(part, "***").replace(unquote(part), "***")
    return text[:300]
