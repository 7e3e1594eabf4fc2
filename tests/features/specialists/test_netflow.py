import re
import shutil
import socket
import struct
import subprocess

import pytest
from hypothesis import given, strategies

from tests.support.netflow import ANSWERED, ASKED, CLIENT, NOW_S, SERVER, TEMPLATE, version_5, version_9
from tests.support.rig import Rig
from tests.support.servers import eventually
from tests.support.sources import background_loop, latest, linked, refusal
from vedette.core.errors import InputError
from vedette.features.specialists.netflow import Netflow, NetflowSettings
from vedette.formats.flows import netflow
from vedette.formats.flows.files import read_block
from vedette.formats.flows.netflow import FlowCollector
from vedette.signals.flows.addresses import Subnet


def test_halves_that_come_apart_and_answer_first_are_one_flow():
    collector = FlowCollector()
    collector.take(version_5(ANSWERED), "192.0.2.1", NOW_S)
    assert collector.log() == b""
    collector.take(version_5(ASKED), "192.0.2.1", NOW_S)
    flows = read_block(collector.log(), "UTC").flows
    assert [flows.hosts[host] for host in (*flows.source, *flows.destination)] == [
        "192.0.2.10",
        "198.51.100.7",
    ]
    assert (*flows.packets, *flows.size, *flows.reply_share, *flows.duration_s) == (9, 1000, 0.75, 2)
    assert flows.time_ns.tolist() == [(NOW_S - 10) * 10**9]


def test_data_is_refused_until_its_template_comes_and_a_lone_half_waits_once():
    collector, data = FlowCollector(), version_9(256, CLIENT + SERVER + struct.pack("!HHI", 23, 6, 2))
    with pytest.raises(InputError, match="template"):
        collector.take(data, "192.0.2.1", NOW_S)
    for datagram in (TEMPLATE, data):
        collector.take(datagram, "192.0.2.1", NOW_S)
    assert collector.log() == b""
    assert read_block(collector.log(), "UTC").flows.destination_port.tolist() == [23]


def test_only_so_many_flows_wait(monkeypatch):
    monkeypatch.setattr(netflow, "MOST_WAITING", 2)
    (collector := FlowCollector()).take(version_5(ASKED, ANSWERED), "192.0.2.1", NOW_S)
    with pytest.raises(InputError, match="waiting"):
        collector.take(version_5(ASKED), "192.0.2.1", NOW_S)


@given(strategies.lists(strategies.integers(0, 20), min_size=7, max_size=7), strategies.binary(max_size=200))
def test_any_template_and_data_give_a_well_formed_log_or_a_reason(lengths, data):
    fields = [number for pair in zip((8, 12, 7, 4, 2, 22, 21), lengths, strict=True) for number in pair]
    collector = FlowCollector()
    for datagram in (version_9(0, struct.pack("!16H", 256, 7, *fields)), version_9(256, data), data):
        try:
            collector.take(datagram, "192.0.2.1", NOW_S)
        except InputError as error:
            assert str(error).endswith(".")
    assert {line.count(b"\t") for line in (collector.log() + collector.log()).splitlines()} <= {11, 12}


def test_an_exporter_that_falls_silent_is_told_of_and_a_quiet_spell_is_not(tmp_path):
    async def rounds(count, *senders):
        for _ in range(count):
            for sender in senders:
                link.datagram_received(TEMPLATE, (sender, 2055))
            await link._note_exporters()
            rig.wait(30)
        return [rig.site.store.series[alert.finding.series].device for alert in rig.open_alerts("silent")]

    async def story():
        await rounds(1, "198.51.100.1")
        assert "No exporter is sending" in link.trouble
        await rounds(10, "192.0.2.1", "192.0.2.2")
        assert link.trouble is None
        assert await rounds(10, "192.0.2.1") == []
        assert await rounds(10, "192.0.2.1") == ["network exporter 192.0.2.2"]
        assert "192.0.2.2" in rig.waiting()[0].title + rig.waiting()[0].body
        assert await rounds(10, "192.0.2.1", "192.0.2.2") == []

    with (
        Rig(tmp_path, 'notify = [{ url = "json://phone.example" }]').started() as rig,
        background_loop() as run,
    ):
        link = Netflow(rig.site, rig.site.specialists, NetflowSettings(exporters=(Subnet("192.0.2.0/24"),)))
        run(story())


def port_of(server, device):
    return int(
        eventually(lambda: re.search(rf"{device}: listening for NetFlow at 127.0.0.1:(\d+)\n", server.log))[1]
    )


@pytest.mark.slow
def test_only_allowed_exporters_are_heard(server):
    assert "who may send" in refusal(server, "netflow", host="192.0.2.5")
    with (
        linked(server, "netflow", "a", device="open", port=0, every="50ms"),
        linked(server, "netflow", "b", device="shut", port=0, every="50ms", exporters=["192.0.2.1"]),
        socket.socket(type=socket.SOCK_DGRAM) as router,
    ):
        for device in ("open", "shut"):
            router.sendto(version_5(ASKED, ANSWERED), ("127.0.0.1", port_of(server, device)))
        eventually(lambda: latest(server, "open") == {"packet_count": 9})
        eventually(lambda: "not among `exporters`" in server.http.get("/api/rejects").text)
        eventually(lambda: latest(server, "open exporter 127.0.0.1") == {"exporting": 1})
        assert latest(server, "shut") == {}


@pytest.mark.slow
@pytest.mark.parametrize("options", ["-v 5", "-v 9", "-v 10", "-v 10 -b"])
@pytest.mark.parametrize("client", ["192.0.2.10", "203.0.113.10"])  # softflowd puts the lower address first.
@pytest.mark.parametrize("is_answered", [True, False])
def test_a_real_exporter_is_understood(options, client, is_answered, tmp_path):
    if not (program := shutil.which("softflowd") or shutil.which("softflowd", path="/usr/sbin")):
        pytest.skip("softflowd is not installed")
    capture = struct.pack("<IHHiIII", 0xA1B2C3D4, 2, 4, 0, 0, 65535, 1)
    asked, answered = (
        (socket.inet_aton(client), SERVER, 50000, 443),
        (SERVER, socket.inet_aton(client), 443, 50000),
    )
    for at, (source, destination, *ports) in enumerate((asked, answered if is_answered else asked, asked)):
        frame = bytes(12) + struct.pack("!HBxH4xBB2x4s4s", 0x800, 0x45, 40, 64, 6, source, destination)
        frame += struct.pack("!HH8xBB6x", *ports, 0x50, (0x02, 0x12, 0x10)[at])
        capture += struct.pack("<IIII", NOW_S, 1000 * at, len(frame), len(frame)) + frame
    (tmp_path / "made.pcap").write_bytes(capture)
    collector = FlowCollector()
    with socket.socket(type=socket.SOCK_DGRAM) as listener:
        listener.bind(("127.0.0.1", 0))
        listener.settimeout(30)
        target = f"127.0.0.1:{listener.getsockname()[1]}"
        command = [program, *f"-r made.pcap -n {target} {options} -d -c none -p pid".split()]
        subprocess.run(command, cwd=tmp_path, capture_output=True, check=True, timeout=60)
        while not (log := collector.log() or collector.log()):
            collector.take(listener.recv(65535), "127.0.0.1", NOW_S)
    flows = read_block(log, "UTC").flows
    assert [flows.hosts[host] for host in flows.source] == [client]
    assert (*flows.destination_port, *flows.packets, *flows.size) == (443, 3, 120)
    assert flows.reply_share.tolist() == pytest.approx([is_answered / 3])
