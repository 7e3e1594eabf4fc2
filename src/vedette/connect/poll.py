"""Fetches JSON from a URL. No message here repeats the URL, a header or the answer: each may hold a key."""

import asyncio
import logging
import re
from contextlib import suppress
from typing import TYPE_CHECKING

from msgspec import field

from vedette.connect.link import Poller
from vedette.connect.settings import Interval, Name, check_headers, web_address
from vedette.core.errors import InputError, LimitError, VedetteError, in_plain_words
from vedette.core.settings import Secret, Section
from vedette.engine.services import Services
from vedette.formats.dialects import loads

if TYPE_CHECKING:
    import httpx

MAX_BYTES = 1 << 20
MAX_REDIRECTS = 5


class PollSettings(Section, frozen=True):
    device: Name
    url: Secret
    headers: dict[str, Secret] = field(default_factory=dict)
    path: str = ""
    """The part of the answer to read, like `current` or `sensors.0`."""
    every: Interval = Interval("1m")
    on_demand: bool = False
    """Read it only for a closer look at an alert of its place."""
    timeout: Interval = Interval("10s")
    """For the whole answer."""
    verify: bool = True
    """False accepts any TLS certificate, such as one that the device made itself."""

    def __post_init__(self) -> None:
        web_address(self.url.reveal())
        check_headers(self.headers)

    def __hash__(self) -> int:
        return hash((self.device, self.url))  # A dict has no hash.


class Poll(Poller):
    def __init__(self, services: Services, settings: PollSettings) -> None:
        super().__init__(settings.device, settings.every.seconds, settings.on_demand)
        self._services = services
        self._settings = settings

    async def run(self) -> None:
        import httpx

        logging.getLogger("httpx").setLevel(logging.WARNING)  # Below that, it logs every URL.
        settings = self._settings
        headers = httpx.Headers({"Accept": "application/json", "Accept-Encoding": "identity"})
        headers.update({name: value.reveal().strip() for name, value in settings.headers.items()})
        async with httpx.AsyncClient(
            headers=headers, verify=settings.verify, timeout=None, trust_env=False
        ) as client:
            while True:
                await self.due()
                values = _values(await self._fetch(client), settings.path)
                await self._services.messages.take_values(self.name, values, sender=self.name)
                self.trouble = None

    async def _fetch(self, client: "httpx.AsyncClient") -> bytes:
        import httpx

        try:
            async with asyncio.timeout(self._settings.timeout.seconds):
                return await _download(client, client.build_request("GET", self._settings.url.reveal()))
        except TimeoutError:
            raise VedetteError(f"No whole answer came within {self._settings.timeout}.") from None
        except httpx.ConnectError as error:
            raise VedetteError(f"Can't connect: {error}") from None
        except (httpx.HTTPError, httpx.InvalidURL, UnicodeError) as error:
            raise VedetteError(f"The request failed: {in_plain_words(error)}.") from None


async def _download(client: "httpx.AsyncClient", request: "httpx.Request") -> bytes:
    import httpx

    for _ in range(MAX_REDIRECTS + 1):
        response = await client.send(request, stream=True)
        try:
            if response.is_success:
                return await _body(response)
        finally:
            await response.aclose()
        if response.next_request is None:
            status = response.status_code
            raise VedetteError(f"The answer is {status} {httpx.codes.get_reason_phrase(status)}")
        # The headers go along, so only to the same server.
        here, there = request.url, response.next_request.url
        if there.host != here.host or (there.scheme, there.port) not in {
            (here.scheme, here.port),
            ("https", None),
        }:
            raise VedetteError("It redirects to another server. If that is right, give the new address.")
        request = response.next_request
    raise VedetteError(f"It redirects more than {MAX_REDIRECTS} times.")


async def _body(response: "httpx.Response") -> bytes:
    body = bytearray()
    async for chunk in response.aiter_raw():  # Raw, because a small compressed answer can be a huge one.
        body += chunk
        if len(body) > MAX_BYTES:
            raise LimitError("The answer is larger than the limit of 1 MiB.")
    return bytes(body)


def _values(body: bytes, path: str) -> dict[str, object]:
    found = _json(body)
    steps = path.split(".") if path else []
    for step in steps:
        if step not in (parts := _parts(found)):
            raise InputError(f'The answer has no "{step}". Is `path` right?')
        found = parts[step]
    if isinstance(found, dict | list):
        return _parts(found)
    return {steps[-1] if steps else "value": found}


def _json(body: bytes) -> object:
    # A lenient reader would find an object in the style sheet of a sign-in page.
    if re.match(rb"[^\w<]*[{\[\d]", body):
        with suppress(InputError):
            return loads(body)
    raise InputError("The answer is not JSON.")


def _parts(found: object) -> dict[str, object]:
    if isinstance(found, list):
        return {str(place): item for place, item in enumerate(found)}
    return found if isinstance(found, dict) else {}
