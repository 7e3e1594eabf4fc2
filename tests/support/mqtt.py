"""MQTT clients and a real Mosquitto, for tests and benchmarks."""

import queue
import shutil
import socket
import subprocess
from contextlib import suppress

import paho.mqtt.client as paho
import psutil
import pytest

from tests.support.deadlines import within
from tests.support.servers import eventually

PATIENCE_S = 120
"""On a busy machine, a cluster may have to choose new leaders before it answers."""


def program(name):
    return (
        shutil.which(name) or shutil.which(name, path="/usr/sbin") or pytest.skip(f"{name} is not installed")
    )


class Client:
    """paho, with calls that wait for the broker's answer."""

    def __init__(
        self, port, token=None, *, name="", version=4, clean=True, will=None, prepare=None, **connect
    ):
        options = {} if version == 5 else {"clean_session": clean}
        self.paho = paho.Client(
            paho.CallbackAPIVersion.VERSION2, name, protocol=version, reconnect_on_failure=False, **options
        )
        self.inbox, self._answers, self.closed = queue.Queue(), queue.Queue(), False
        self.paho.on_connect = lambda _, __, flags, code, ___: self._answers.put(
            (flags.session_present, code)
        )
        self.paho.on_subscribe = lambda _, __, ___, codes, ____: self._answers.put(codes[0])
        self.paho.on_unsubscribe = lambda *_: self._answers.put(None)
        self.paho.on_message = lambda _, __, message: self.inbox.put(message)
        self.paho.on_disconnect = lambda *_: setattr(self, "closed", True)
        self.paho.username_pw_set(token)
        if will:
            self.paho.will_set(*will, qos=1, retain=True)
        if prepare:
            prepare(self.paho)
        self.paho.connect("127.0.0.1", port, **connect, **({"clean_start": clean} if version == 5 else {}))
        self.paho.loop_start()
        self.resumed, self.code = self._answers.get(timeout=PATIENCE_S)

    def publish(self, topic, payload, qos=1, retain=False):
        sent = self.paho.publish(topic, payload, qos, retain)
        sent.wait_for_publish(PATIENCE_S)
        assert sent.is_published()

    def subscribe(self, pattern, **options):
        """Whether it was granted."""
        self.paho.subscribe(pattern, **(options or {"qos": 1}))
        return not self._answers.get(timeout=PATIENCE_S).is_failure

    def unsubscribe(self, pattern):
        self.paho.unsubscribe(pattern)
        self._answers.get(timeout=PATIENCE_S)

    def next(self):
        return self.inbox.get(timeout=PATIENCE_S)

    def until(self, topic):
        """The topics and payloads that come before a message on this topic."""
        heard = []
        for _ in within(PATIENCE_S):
            if (message := self.next()).topic == topic:
                break
            heard.append((message.topic, message.payload.decode()))
        return heard

    def first(self, is_wanted):
        """The next message that is wanted. Those before it are dropped."""
        return next(message for _ in within(PATIENCE_S) if is_wanted(message := self.next()))

    def break_off(self):
        self.paho.socket().shutdown(socket.SHUT_RDWR)
        self.paho.loop_stop()

    def close(self):
        self.paho.disconnect()
        self.paho.loop_stop()

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.close()


class Mosquitto:
    def __init__(self, folder, *settings):
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        self._config = folder / "mosquitto.conf"
        lines = [f"listener {self.port} 127.0.0.1", "user root", *(settings or ["allow_anonymous true"])]
        self._config.write_text("\n".join(lines) + "\n")

    def start(self):
        self.process = psutil.Popen([program("mosquitto"), "-c", self._config], stderr=subprocess.DEVNULL)
        eventually(lambda: any(each.status == "LISTEN" for each in self.process.net_connections()))
        return self

    def stop(self):
        with suppress(psutil.NoSuchProcess):
            self.process.terminate()
        self.process.wait()

    def __enter__(self):
        return self.start()

    def __exit__(self, *error):
        self.stop()


def packet(first, *parts):
    """A small packet, written by hand. Text gets its length in front."""
    body = b"".join(len(p.encode()).to_bytes(2) + p.encode() if isinstance(p, str) else p for p in parts)
    assert len(body) < 128
    return bytes([first, len(body)]) + body


def connect_packet(token, name="", level=4, keep_alive_s=0, will=()):
    flags = 0x82 | (0x04 if will else 0)
    return packet(0x10, "MQTT", bytes([level, flags, 0, keep_alive_s]), name, *will, token)


def publish_packet(topic, payload, packet_id, qos=1):
    return packet(0x30 | qos << 1, topic, packet_id.to_bytes(2) if qos else b"", payload)


def certificate(folder):
    """The files of a self-signed certificate for this computer, and of its key."""
    public, key = folder / "certificate.pem", folder / "key.pem"
    request = "req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN=test"
    options = ["-addext", "subjectAltName=IP:127.0.0.1", "-out", public, "-keyout", key]
    subprocess.run([program("openssl"), *request.split(), *options], check=True, capture_output=True)
    return public, key
