"""Drawn scenes, and cameras on loopback that show them."""

import base64
import hashlib
import io
import re
import shutil
import socket
import subprocess
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageDraw

from tests.support.servers import eventually

PASSWORD = "hunter2"


def room(shows="closed", seed=0, size=(320, 240)):
    """A JPEG of a tiled wall with a door: "closed", "open", closed with a "box" before it, or "dark"."""
    random = np.random.default_rng(seed)
    image = Image.new("RGB", (320, 240), (190, 185, 170))
    draw = ImageDraw.Draw(image)
    for at in range(0, 320, 20):
        draw.line([(at, 0), (at, 240)], (140, 140, 130))
        draw.line([(0, at), (320, at)], (140, 140, 130))
    draw.rectangle([110, 30, 210, 230], (25, 25, 35) if shows == "open" else (150, 95, 50), (60, 40, 20), 4)
    if shows == "open":
        draw.polygon([(110, 30), (135, 50), (135, 215), (110, 230)], (150, 95, 50))
    else:
        draw.rectangle([125, 45, 195, 120], outline=(90, 55, 25), width=3)
        draw.ellipse([190, 130, 202, 142], (230, 210, 90))
    if shows == "box":
        draw.rectangle([220, 140, 300, 225], (30, 90, 200), (250, 250, 250), 5)
    light = 0.02 if shows == "dark" else random.uniform(0.9, 1.1)
    pixels = np.asarray(image) * light + random.normal(0, 2, (240, 320, 3))
    Image.fromarray(pixels.clip(0, 255).astype(np.uint8)).resize(size).save(content := io.BytesIO(), "JPEG")
    return content.getvalue()


def size_of(jpeg):
    return Image.open(io.BytesIO(jpeg)).size


class WebCamera(ThreadingHTTPServer):
    """Answers as mjpg-streamer and the ESP32-CAM's sketch do. `picture` is what it shows."""

    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.picture, self.requests = room(), 0
        self.is_down = False
        self.closing = threading.Event()

    def url(self, path, password=PASSWORD):
        return f"http://admin:{password}@127.0.0.1:{self.server_port}{path}"

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *error):
        self.closing.set()
        self.shutdown()
        self.server_close()


_PARTS = {
    "/streamer": b"Content-Type: image/jpeg\r\nContent-Length: %(length)d\r\n\r\n%(jpeg)b\r\n--edge\r\n",
    "/esp32": b"\r\n--edge\r\nContent-Type: image/jpeg\r\nContent-Length: %(length)d\r\n\r\n%(jpeg)b",
    "/lengthless": b"--edge\r\nContent-Type: image/jpeg\r\n\r\n%(jpeg)b\r\n",
    "/trickle": b" ",
    "/mute": b"",
}


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        camera = self.server
        if not self.is_signed_in():
            challenge = 'Digest realm="r", nonce="n"' if self.path == "/digest" else 'Basic realm="r"'
            return self.answer(401, {"WWW-Authenticate": challenge})
        camera.requests += 1
        if camera.is_down:
            return self.answer(503, {})
        if self.path not in _PARTS:
            self.answer(200, {"Content-Type": "text/html" if self.path == "/" else "image/jpeg"})
            return self.wfile.write(camera.picture)
        self.answer(200, {"Content-Type": "multipart/x-mixed-replace;boundary=edge"})
        with suppress(OSError):
            self.wfile.write(b"--edge\r\n" if self.path == "/streamer" else b"")
            while not (camera.closing.wait(0.03) or camera.is_down):
                jpeg = camera.picture
                self.wfile.write(_PARTS[self.path] % {b"length": len(jpeg), b"jpeg": jpeg})
        return None

    def is_signed_in(self):
        def md5(text):
            return hashlib.md5(text.encode()).hexdigest()

        given = self.headers.get("Authorization", "")
        if self.path == "/digest":
            return md5(f"{md5(f'admin:r:{PASSWORD}')}:n:{md5('GET:/digest')}") in given
        return given == "Basic " + base64.b64encode(f"admin:{PASSWORD}".encode()).decode()

    def answer(self, status, headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()

    def log_message(self, *arguments):
        pass


def film(target, jpeg, frames, **options):
    """Write H.264 to a file or a server, with a frame for each item of `frames`."""
    import av

    with av.open(str(target), "w", **options) as container:
        stream = container.add_stream(
            "libx264", 20, {"g": "10", "preset": "ultrafast", "tune": "zerolatency"}
        )
        stream.codec_context.width, stream.codec_context.height = size_of(jpeg)
        for count, _ in enumerate(frames):
            frame = av.VideoFrame.from_image(Image.open(io.BytesIO(jpeg)))
            frame.pts = count
            container.mux(stream.encode(frame))
        container.mux(stream.encode())


_MEDIAMTX = """
rtspAddress: 127.0.0.1:{port}
rtspTransports: [tcp]
rtmp: false
hls: false
webrtc: false
srt: false
api: false
metrics: false
pprof: false
playback: false
authInternalUsers: [{{user: admin, pass: {password}, permissions: [{{action: publish}}, {{action: read}}]}}]
paths: {{yard: {{}}}}
"""


class RtspCamera:
    """mediamtx, with only its RTSP listener, and a thread that publishes a picture to it."""

    def __init__(self, folder):
        built = Path(__file__).parents[2] / "build" / "mediamtx" / "bin"
        self._program = shutil.which("mediamtx") or shutil.which("mediamtx", path=built)
        if self._program is None:
            pytest.skip("mediamtx is not installed; see .ci/run")
        with socket.create_server(("127.0.0.1", 0)) as probe:  # mediamtx doesn't say which port 0 became.
            port = probe.getsockname()[1]
        self._settings, self._log = folder / "mediamtx.yml", folder / "mediamtx.log"
        self._settings.write_text(_MEDIAMTX.format(port=port, password=PASSWORD))
        self.url = f"rtsp://admin:{PASSWORD}@127.0.0.1:{port}/yard"

    def start(self, jpeg):
        with self._log.open("w") as log:
            self.process = subprocess.Popen([self._program, self._settings], stdout=log, cwd=self._log.parent)
        eventually(lambda: re.search(r"\[RTSP\].* on 127", self._log.read_text()))
        self._stopping = stopping = threading.Event()
        frames = iter(lambda: stopping.wait(0.05), True)
        options = {"format": "rtsp", "options": {"rtsp_transport": "tcp"}}

        def publish():
            with suppress(Exception):
                film(self.url, jpeg, frames, **options)

        self._publisher = threading.Thread(target=publish)
        self._publisher.start()
        eventually(lambda: re.search("is publishing|is available", self._log.read_text()))

    def stop(self):
        self.process.kill()
        self.process.wait()
        self._stopping.set()
        self._publisher.join()
