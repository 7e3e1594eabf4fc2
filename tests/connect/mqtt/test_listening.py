"""Ports and TLS."""

import socket
import ssl

import httpx
import pytest

from tests.support.mqtt import Client, certificate
from tests.support.servers import ADMIN, Server
from tests.support.sites import SiteSettings
from vedette.app import server as wiring
from vedette.connect.mqtt.remote import BrokerSettings
from vedette.core.errors import InputError, VedetteError
from vedette.settings.tls import TlsSettings
from vedette.store.folder import Folder

pytestmark = pytest.mark.slow


def test_one_certificate_serves_http_and_mqtt_and_a_stop_sends_no_wills(tmp_path):
    (public, key), config = certificate(tmp_path), tmp_path / "vedette.toml"
    config.write_text(f"[tls]\ncertificate = '{public}'\nkey = '{key}'")
    trust = ssl.create_default_context(cafile=public)
    with Server(tmp_path / "data", "--config", config) as server:
        assert server.url.startswith("https://")
        assert httpx.get(f"{server.url}/health", verify=trust, trust_env=False).is_success
        with socket.create_connection(("127.0.0.1", server.mqtt_port), timeout=20) as plain:
            plain.sendall(b"\x10 not encrypted")
        will = ("sensors/stopped/heat", "1")
        client = Client(server.mqtt_port, ADMIN, will=will, prepare=lambda paho: paho.tls_set_context(trust))
        client.publish("sensors/secret/heat", "4")
    assert "Traceback" not in server.log
    with server:
        assert [series["device"] for series in server.get("/api/series")] == ["secret"]


def test_a_wrong_certificate_is_explained(tmp_path):
    public, key = map(str, certificate(tmp_path))
    with pytest.raises(InputError, match="there is no file"):
        TlsSettings(certificate=public, key=f"{key}.old").context()
    with pytest.raises(InputError, match="a certificate and its key"):
        TlsSettings(certificate=key, key=public).context()


def test_the_usual_port_is_left_to_another_broker_but_one_asked_for_is_not(tmp_path, monkeypatch, caplog):
    def bind(port, brokers=()):
        return wiring.Server(Folder(tmp_path), SiteSettings(), "127.0.0.1", 0, port)._bind_mqtt(
            SiteSettings(broker=brokers)
        )

    with socket.create_server(("127.0.0.1", 0)) as taken:
        usual = taken.getsockname()[1]
        monkeypatch.setattr(wiring, "usual_port", lambda tls: usual)
        with bind(None) as listener:
            assert listener is None
        assert "Going on without the MQTT broker" in caplog.text
        with pytest.raises(VedetteError, match="--mqtt-port"):
            bind(usual)
    with bind(None, (BrokerSettings(host="localhost", port=usual),)) as listener:
        assert listener is None
    with bind(None) as listener:
        assert listener.getsockname()[1] == usual
