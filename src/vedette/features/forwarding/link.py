"""Carries a site's parcels to its centre. The site makes every connection, so it needs no open port."""

import asyncio
import secrets
import ssl
import time
from hashlib import sha256
from typing import TYPE_CHECKING, ClassVar

import msgspec

from vedette.connect.link import Link
from vedette.connect.settings import Interval, web_address
from vedette.core.errors import InputError, VedetteError, in_plain_words
from vedette.core.settings import Duration, Secret, Section
from vedette.engine.services import Services
from vedette.features.forwarding.forwarder import Forwarder, Packed, Terms
from vedette.features.forwarding.parcel import ParcelReceipt, pack, unpack

if TYPE_CHECKING:
    import httpx

LEAST_BYTES, MOST_BYTES = 1 << 14, 1 << 21
PARCEL_S = 4.0
"""Parcels are sized to take about this long, which is how long a new alert may wait behind one."""
GLANCE_S = 0.25
LEAST_PART = 1 << 10
IN_PARTS_FOR_S = 3600.0
"""After this long, a larger request is tried again."""


class TooLargeError(VedetteError):
    """The centre, or a proxy before it, refuses a request of this size."""


class CentreSettings(Section, frozen=True):
    only_in_file: ClassVar = ("certificate",)

    url: str
    token: Secret
    """Made at the centre, with the role site and this site's name."""
    summarise: Duration | None = None
    """For a thin link, like 15m: send only the lowest, highest and last reading of each such span."""
    every: Interval = Interval("5s")
    """How often to call the centre. Alerts go at once."""
    quiet_after: Duration = Duration("5m")
    """How long the centre may hear nothing before it raises an alert."""
    certificate: str | None = None
    """The path of the centre's, if it is self-signed."""

    def __post_init__(self) -> None:
        if web_address(self.url).username is not None:
            raise InputError("The centre's `url` takes no user or password. Give the `token`.")
        if not (token := self.token.reveal().strip()) or not (token.isascii() and token.isprintable()):
            raise InputError("`token` must be the one that the centre made for this site.")
        if self.quiet_after.ns < 2 * self.every.ns:
            raise InputError(
                "`quiet_after` must be at least twice `every`, or the site would keep going quiet."
            )


class CentreLink(Link):
    name = "centre"

    def __init__(self, services: Services, forwarder: Forwarder, settings: CentreSettings) -> None:
        self._services, self._forwarder, self._settings = services, forwarder, settings
        span_ns = settings.summarise.ns if settings.summarise else None
        self._terms = Terms(settings.quiet_after.ns, span_ns, settings.every.ns)
        self._part_bytes, self._in_parts_until_s = 0, -float("inf")
        self._most_bytes = LEAST_BYTES
        self._is_new = True

    async def run(self) -> None:
        import httpx

        settings = self._settings
        if self._is_new:
            await asyncio.to_thread(self._forwarder.start_over)
            self._is_new = False
        async with (
            httpx.AsyncClient(
                base_url=settings.url,
                headers={"Authorization": f"Bearer {settings.token.reveal().strip()}"},
                verify=ssl.create_default_context(cafile=settings.certificate)
                if settings.certificate
                else True,
                timeout=httpx.Timeout(60, connect=10),
                limits=httpx.Limits(keepalive_expiry=70),
                trust_env=False,
            ) as client,
            asyncio.TaskGroup() as tasks,
        ):
            # Only alerts at first: whatever made the last parcel fail must not hold those up.
            await self._exchange(client, 0)
            await self._prove(client)
            fetching: asyncio.Task[None] | None = None
            while True:
                saves = self._services.alerts.saves
                receipt = await self._exchange(client, self._most_bytes)
                self.trouble = receipt.trouble
                if receipt.models and (fetching is None or fetching.done()):
                    fetching = tasks.create_task(self._fetch(client, receipt.models))
                due_s = time.monotonic() + settings.every.seconds
                while not self._forwarder.has_more and (left_s := due_s - time.monotonic()) > 0:
                    await asyncio.sleep(min(left_s, GLANCE_S))
                    if self._services.alerts.saves != saves:
                        break

    async def _prove(self, client: "httpx.AsyncClient") -> None:
        """Go on until a whole parcel is taken. If none is, the next call tells the centre why."""
        try:
            while not (await self._exchange(client, self._most_bytes)).taken:
                await asyncio.sleep(GLANCE_S)
        except VedetteError as error:
            self._forwarder.trouble = str(error).rstrip(".")[:500]
            raise
        self._forwarder.trouble = None

    async def _exchange(self, client: "httpx.AsyncClient", most_bytes: int) -> ParcelReceipt:
        packed, body = await asyncio.to_thread(self._pack, most_bytes)
        started_s, usual_bytes = time.monotonic(), self._most_bytes
        self._most_bytes = LEAST_BYTES  # Unless it gets through.
        reply = await self._post(client, body)
        fitting = int(len(body) * PARCEL_S / max(time.monotonic() - started_s, 1e-3))
        self._most_bytes = max(LEAST_BYTES, min(fitting, 4 * usual_bytes, MOST_BYTES))
        receipt = unpack(reply, ParcelReceipt)
        await asyncio.to_thread(self._forwarder.settle, packed, receipt)
        return receipt

    async def _post(self, client: "httpx.AsyncClient", body: bytes) -> bytes:
        """Send the parcel whole, or in parts that are half as large as a request that has lately failed."""
        while True:
            size = (
                min(self._part_bytes, len(body)) if time.monotonic() < self._in_parts_until_s else len(body)
            )
            try:
                return await _post_in_parts(client, body, size)
            except VedetteError as error:
                # Some proxies hang up on a large request instead of answering it.
                is_too_large = isinstance(error, TooLargeError) and size > LEAST_PART
                if is_too_large or size > 2 * LEAST_BYTES:
                    self._part_bytes, self._in_parts_until_s = size // 2, time.monotonic() + IN_PARTS_FOR_S
                if not is_too_large:
                    raise

    def _pack(self, most_bytes: int) -> tuple[Packed, bytes]:
        packed = self._forwarder.pack(self._terms, most_bytes)
        return packed, pack(packed.parcel)

    async def _fetch(self, client: "httpx.AsyncClient", models: dict[str, str]) -> None:
        """Fetch the waiting models. This runs beside the parcels, since a model may be large."""
        for slot, digest in models.items():
            if self._forwarder.models.taken.get(slot) != digest:
                content = await _call(client, "GET", f"/api/sites/models/{digest}")
                if sha256(content).hexdigest() != digest:
                    raise VedetteError("A model was changed on its way from the centre")
                await asyncio.to_thread(self._forwarder.models.take, slot, content)


async def _post_in_parts(client: "httpx.AsyncClient", body: bytes, size: int) -> bytes:
    path = "/api/sites/parcels"
    if size >= len(body):
        return await _call(client, "POST", path, body)
    name = secrets.token_hex(8)
    for offset in range(0, len(body), size):
        query = f"parcel={name}&offset={offset}&more={int(offset + size < len(body))}"
        reply = await _call(client, "POST", f"{path}?{query}", body[offset : offset + size])
    return reply


async def _call(client: "httpx.AsyncClient", method: str, path: str, body: bytes | None = None) -> bytes:
    import httpx

    try:
        reply = await client.request(method, path, content=body)
    except httpx.HTTPError as error:
        raise VedetteError(f"The centre can't be reached ({str(error) or in_plain_words(error)})") from None
    if reply.is_success:
        return reply.content
    is_too_large = reply.status_code == 413
    try:
        said = str(msgspec.json.decode(reply.content, type=dict)["message"])[:300]
    except (msgspec.DecodeError, KeyError):
        said = "Does a proxy limit its size?" if is_too_large else "Is that the address of a Vedette?"
    raise (TooLargeError if is_too_large else VedetteError)(f"The centre answers {reply.status_code}. {said}")
