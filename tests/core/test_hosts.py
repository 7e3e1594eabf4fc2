import socket

from vedette.core import hosts


def test_a_container_does_not_go_by_its_own_name(monkeypatch, tmp_path):
    monkeypatch.delenv("VEDETTE_HOSTNAME", raising=False)
    monkeypatch.setattr(hosts, "SIGNS_OF_A_CONTAINER", [tmp_path / ".dockerenv"])
    assert hosts.outside_name() == socket.gethostname()
    (tmp_path / ".dockerenv").touch()
    assert hosts.outside_name() == "localhost"
    monkeypatch.setenv("VEDETTE_HOSTNAME", "homeassistant.local")
    assert hosts.outside_name() == "homeassistant.local"
