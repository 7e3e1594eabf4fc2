"""Routes for live video."""

import asyncio
import time
from contextlib import suppress

from fastapi import APIRouter, Request, Response
from starlette.types import Receive, Scope, Send

from vedette.core.errors import ForbiddenError, VedetteError
from vedette.core.partitions import Partitions
from vedette.engine.services import Services
from vedette.features.cameras.service import Cameras
from vedette.features.cameras.streams import Stream
from vedette.features.cameras.web.camera_routes import PICTURE_BODY, Name, TheCameras, Writing, writing_as
from vedette.web.access import TheServices, authorize, needs
from vedette.web.bodies import read_body
from vedette.web.replies import json_reply

MAX_FRAME = 4 << 20
STALLED_S = 20.0
CHECK_EVERY_S = 0.5

router = APIRouter(prefix="/api", tags=["Cameras"])


@router.get("/video", dependencies=[needs("view")])
async def watch(cameras: TheCameras, services: TheServices, name: Name) -> Response:
    """Stream a camera's or a device's frames as MJPEG. Answer 503 if there is no room for a viewer."""
    await asyncio.to_thread(_require_source, services.store.partitions, name)
    return _Video(services, cameras, name)


@router.post("/video", openapi_extra=PICTURE_BODY)
async def push(
    request: Request,
    cameras: TheCameras,
    services: TheServices,
    grant: Writing,
    device: Name = "",
    view: Name = "",
) -> Response:
    """Show a frame to a device's viewers, without storing it. An empty body only asks whether it has any.

    A second camera gives a `view`, and is watched under the name DEVICE/VIEW.
    """
    streams, name = cameras.streams, writing_as(grant, device) + (view and f"/{view}")
    await asyncio.to_thread(services.store.partitions.host, grant.device or device)
    if view and grant.device and cameras.is_a_device(name):
        raise ForbiddenError(f'The frame is refused: "{name}" is another device. Name the view otherwise.')
    if frame := await read_body(request, MAX_FRAME):
        streams.push(name, frame)
    return json_reply({"watched": streams.is_watched(name)})


def _require_source(partitions: Partitions, name: str) -> None:
    """A stream's name is that of its device, and may go on with a view."""
    names = (name.rsplit("/", cuts)[0] for cuts in range(name.count("/") + 1))
    partitions.require(next((home for home in map(partitions.home_of, names) if home is not None), None))


class _Video(Response):
    def __init__(self, services: Services, cameras: Cameras, name: str) -> None:
        super().__init__()
        self._services, self._cameras, self._name = services, cameras, name

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers = [
            (b"content-type", b"multipart/x-mixed-replace; boundary=frame"),
            (b"cache-control", b"no-store"),
        ]
        with self._cameras.streams.watching(self._name) as stream:
            await send({"type": "http.response.start", "status": 200, "headers": headers})
            self._sending_since_s: float | None = None
            sender = asyncio.create_task(self._send(stream, send))
            try:
                await self._until_over(Request(scope, receive))
            finally:
                sender.cancel()
        with suppress(TimeoutError):
            await asyncio.wait_for(send({"type": "http.response.body"}), CHECK_EVERY_S)

    async def _send(self, stream: Stream, send: Send) -> None:
        """`send` waits while the socket is full, so a viewer never holds more than a frame or two."""
        jpeg = None
        while True:
            jpeg = await stream.after(jpeg)
            part = b"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n%b\r\n" % (
                len(jpeg),
                jpeg,
            )
            self._sending_since_s = time.monotonic()
            await send({"type": "http.response.body", "body": part, "more_body": True})
            self._sending_since_s = None

    async def _until_over(self, request: Request) -> None:
        """Wait until the viewer leaves, stalls or is signed out, or the server stops."""
        with suppress(VedetteError):
            while not (request.app.state.stopping() or await request.is_disconnected()):
                if self._sending_since_s and time.monotonic() - self._sending_since_s > STALLED_S:
                    return
                authorize(request, self._services, "view")
                await asyncio.sleep(CHECK_EVERY_S)
