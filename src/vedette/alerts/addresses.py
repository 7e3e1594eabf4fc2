"""The services that are offered by name, and how what a person knows of each becomes its Apprise URL."""

import re
from typing import ClassVar, Literal
from urllib.parse import SplitResult, quote, urlencode, urlsplit

from msgspec import Struct

from vedette.core.errors import InputError

_MAILBOX = r"[^\s@,]+@[^\s@,]+\.[^\s@,]+"


class Address(Struct, tag_field="service", forbid_unknown_fields=True, kw_only=True):
    title: ClassVar[str]
    name: str = ""

    def url(self) -> str:
        raise NotImplementedError


class Ntfy(Address, tag="ntfy"):
    title = "ntfy"
    topic: str
    server: str = "https://ntfy.sh"
    token: str = ""

    def url(self) -> str:
        topic = _checked(self.topic, r"[\w-]{1,64}", "A topic has up to 64 letters, digits, - and _.")
        server = _web_address(self.server if "://" in self.server else f"https://{self.server.strip()}")
        if server.path.strip("/") or server.query:
            raise InputError("Give the server without a topic or a path, like https://ntfy.example.org.")
        scheme = "ntfys" if server.scheme == "https" else "ntfy"
        return f"{scheme}://{server.netloc}/{topic}?{_query(mode='private', token=self.token.strip())}"


class Telegram(Address, tag="telegram"):
    title = "Telegram"
    token: str
    chat: str

    def url(self) -> str:
        token = _checked(self.token, r"\d+:[\w-]+", "A bot's token looks like 123456789:AAH3k_x9…")
        chat = _checked(
            self.chat, r"-?\d{1,32}|@[A-Za-z][\w-]+", "A chat's ID is a number, or a channel's @name."
        )
        return f"tgram://{token}/{chat}"


class Email(Address, tag="email"):
    title = "E-mail"
    to: str
    server: str
    security: Literal["starttls", "ssl", "insecure"] = "starttls"
    port: int | None = None
    user: str = ""
    password: str = ""
    sender: str = ""

    def url(self) -> str:
        complaint = "An e-mail address looks like name@example.org. Put commas between several."
        to = [_checked(one, _MAILBOX, complaint) for one in self.to.strip(", ").split(",")]
        server = _checked(
            self.server, r"[\w.-]+", "Give the mail server's name alone, like smtp.example.org."
        )
        user = self.user.strip()
        sender = _checked(self.sender or (user if "@" in user else to[0]), _MAILBOX, complaint)
        if self.port is not None and not 0 < self.port < 1 << 16:
            raise InputError("A port is a number from 1 to 65535.")
        if bool(user) != bool(self.password):
            raise InputError("Give both the user name and the password, or neither.")
        given = {"smtp": server, "mode": self.security, "from": sender, "user": user, "pass": self.password}
        scheme = "mailto" if self.security == "insecure" else "mailtos"
        return f"{scheme}://{server}{f':{self.port}' if self.port else ''}?{_query(**given, to=','.join(to))}"


class Webhook(Address, tag="webhook"):
    title = "Webhook"
    address: str

    def url(self) -> str:
        return _web_address(self.address).geturl()


class Other(Address, tag="other"):
    title = "Channel"
    address: str

    def url(self) -> str:
        return self.address.strip()


AnyAddress = Ntfy | Telegram | Email | Webhook | Other


def _checked(text: str, pattern: str, complaint: str) -> str:
    if not re.fullmatch(pattern, text.strip(), re.ASCII):
        raise InputError(complaint)
    return text.strip()


def _web_address(text: str) -> SplitResult:
    complaint = "The address must begin with http:// or https://, and then name a server."
    try:
        return urlsplit(_checked(text, r"(?i)https?://[^\s/?#]+\S*", complaint))
    except ValueError as error:
        raise InputError(complaint) from error


def _query(**fields: str) -> str:
    return urlencode({name: text for name, text in fields.items() if text}, quote_via=quote)
