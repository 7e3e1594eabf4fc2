"""Frames from each kind of camera. These block. No message repeats a URL, which may hold a password."""

import logging
import re
import sys
import time
from collections.abc import Callable, Generator, Iterable, Iterator
from functools import partial
from itertools import dropwhile
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from vedette.core.errors import InputError, LimitError, VedetteError, in_plain_words
from vedette.core.extensions import needing
from vedette.vision.frames import Frame

if TYPE_CHECKING:
    import av
    import httpx

MAX_FRAME_BYTES = 16 << 20
BETWEEN_SNAPSHOTS_S = 0.2
EXPOSURE_SETTLES_S = 1.0

Frames = Generator[Frame, None, None]
"""They go on until closed, or raise VedetteError, also when none has come within the time-out."""
Source = Callable[[], Frames]


def source_at(address: str, timeout_s: float = 10.0) -> Source:
    """Return the source at a local user's address: a URL, a USB camera's number or device, or a file."""
    if "://" in address:
        return partial(url_frames, checked_url(address), timeout_s)
    if address.isdigit() or address.startswith("/dev/"):
        return partial(usb_frames, address, timeout_s)
    return partial(file_frames, Path(address))


def checked_url(url: str) -> str:
    try:
        parts = urlsplit(url)
        if re.match("(http|rtsp)s?://", url) and parts.hostname and parts.port != 0 and url.isprintable():
            return url
    except ValueError:
        pass
    raise InputError(
        "A camera's `url` must be like rtsp://192.168.1.20/stream or http://192.168.1.20/capture"
    )


def url_frames(url: str, timeout_s: float, verify: bool = True) -> Frames:
    if url.startswith("http"):
        return _web_frames(url, timeout_s, verify)
    # Over UDP, a lost packet would smear the picture, and look like a change.
    options = {
        "rtsp_transport": "tcp",
        "protocol_whitelist": "rtsp,rtsps,tcp,tls",
        "allowed_media_types": "video",
        "analyzeduration": "500000",
        "tls_verify": str(int(verify)),
    }
    return _endless(Frame(frame.to_image) for frame in _decoded(url, "rtsp", options, timeout_s))


def usb_frames(camera: str, timeout_s: float) -> Frames:
    """Read a USB camera by its number, or on Linux its device. Windows knows cameras only by name."""
    driver, address, options = {
        "darwin": ("avfoundation", f"{camera}:none", {"framerate": "30"}),
        "win32": ("dshow", f"video={camera}", {}),
    }.get(sys.platform, ("v4l2", f"/dev/video{camera}" if camera.isdigit() else camera, {}))
    settled_s = time.monotonic() + EXPOSURE_SETTLES_S
    frames = dropwhile(lambda _: time.monotonic() < settled_s, _decoded(address, driver, options, timeout_s))
    return _endless(Frame(frame.to_image) for frame in frames)


def file_frames(path: Path) -> Frames:
    """Yield a video file's frames at its own speed, over and over."""
    while True:
        started_s = None
        for count, frame in enumerate(_decoded(f"file:{path}", None, {}, None)):
            at_s = count / 25 if frame.pts is None else frame.time
            started_s = time.monotonic() - at_s if started_s is None else started_s
            time.sleep(min(max(started_s + at_s - time.monotonic(), 0), 1))
            yield Frame(frame.to_image)
        if started_s is None:
            raise InputError("The file has no frames.")
        time.sleep(0.04)


def _endless(frames: Iterable[Frame]) -> Frames:
    yield from frames
    raise VedetteError("The camera ended its stream.")


def _decoded(
    address: str, container_format: str | None, options: dict[str, str], timeout_s: float | None
) -> "Iterator[av.VideoFrame]":
    with needing("vision"):
        import av

    try:
        with av.open(address, format=container_format, options=options, timeout=timeout_s) as container:
            if not container.streams.video:
                raise InputError("It has no video.")
            whole, patience = False, _Patience(timeout_s)
            for packet in container.demux(container.streams.video[0]):
                patience.check()
                try:
                    frames = packet.decode()
                except av.InvalidDataError:  # As when joining a stream between two key frames.
                    frames, whole = [], False
                for frame in frames:
                    if whole := whole or frame.key_frame:
                        yield frame
                        patience.renew()
    except av.ExitError:
        raise _too_slow(timeout_s) from None
    except av.FFmpegError as error:
        raise VedetteError(f"The video can't be read: {error.strerror}.") from None


def _web_frames(url: str, timeout_s: float, verify: bool) -> Frames:
    """The answer's type tells an MJPEG stream from a snapshot, which is then asked for again and again."""
    import httpx

    logging.getLogger("httpx").setLevel(logging.WARNING)  # Below that, it logs every URL.
    try:
        given = httpx.URL(url)
        address, login = given.copy_with(userinfo=b""), (given.username, given.password)
        headers = {"Accept-Encoding": "identity"}
        with httpx.Client(headers=headers, timeout=timeout_s, verify=verify, trust_env=False) as client:
            while True:
                with client.stream("GET", address) as answer:
                    if answer.status_code == 401 and given.userinfo and client.auth is None:
                        digest = "digest" in answer.headers.get("www-authenticate", "").lower()
                        client.auth = (httpx.DigestAuth if digest else httpx.BasicAuth)(*login)
                        continue
                    yield from _answered(answer, _Patience(timeout_s))
                time.sleep(BETWEEN_SNAPSHOTS_S)
    except httpx.TimeoutException:
        raise _too_slow(timeout_s) from None
    except httpx.ConnectError as error:
        raise VedetteError(f"Can't connect: {error}") from None
    except (httpx.HTTPError, httpx.InvalidURL, UnicodeError) as error:
        raise VedetteError(f"The request failed: {in_plain_words(error)}.") from None


def _answered(answer: "httpx.Response", patience: "_Patience") -> Iterator[Frame]:
    import httpx

    if not answer.is_success:
        status = answer.status_code
        raise VedetteError(f"The answer is {status} {httpx.codes.get_reason_phrase(status)}")
    kind = answer.headers.get("content-type", "")
    if kind.lower().startswith("text/"):
        raise InputError("The address is that of a web page. Give that of the stream or the snapshot itself.")
    boundary, held = re.search(r'boundary="?-*([^";]+)', kind, re.IGNORECASE), bytearray()
    for chunk in answer.iter_raw():
        patience.check()
        held += chunk
        while boundary and (picture := _take_part(held, boundary[1].encode())) is not None:
            if picture:
                yield Frame(picture)
                patience.renew()
        if len(held) > MAX_FRAME_BYTES:
            raise LimitError(f"A picture is larger than the limit of {MAX_FRAME_BYTES >> 20} MiB.")
    if boundary:
        raise VedetteError("The camera ended its stream.")
    yield Frame(bytes(held))


def _take_part(held: bytearray, boundary: bytes) -> bytes | None:
    """Remove the first part of a multipart body, if it is whole. Its length, if given, spares a wait."""
    if (blank := re.search(rb"\S\r?\n\r?\n", held)) is None:
        return None
    start = blank.end()
    length = re.search(rb"content-length: *(\d{1,9})", held[:start], re.IGNORECASE)
    end = start + int(length[1]) if length else held.find(boundary, start)
    if not start <= end <= len(held):
        return None
    part = bytes(held[start:end])
    del held[:end]
    return part.rstrip(b"-\r\n")


class _Patience:
    """A socket's time-out misses a camera that sends something, but never a picture."""

    def __init__(self, timeout_s: float | None) -> None:
        self._timeout_s = timeout_s
        self.renew()

    def renew(self) -> None:
        self._since_s = time.monotonic()

    def check(self) -> None:
        if self._timeout_s and time.monotonic() - self._since_s > self._timeout_s:
            raise _too_slow(self._timeout_s)


def _too_slow(timeout_s: float | None) -> VedetteError:
    return VedetteError(f"No picture came within {timeout_s:g} s.")
