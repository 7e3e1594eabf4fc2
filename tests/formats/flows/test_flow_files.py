import gzip
import json

import numpy as np
import pytest

from vedette.core.errors import InputError, LimitError
from vedette.formats.flows import files
from vedette.formats.flows.files import holds_flows, read_block, read_flows
from vedette.formats.flows.records import FIN, ICMP, PUSH, REPLY, SYN, TCP, UDP, join
from vedette.formats.tables import ReadOptions

ARGUS = """\
StartTime,Dur,Proto,SrcAddr,Sport,Dir,DstAddr,Dport,State,sTos,dTos,TotPkts,TotBytes,SrcBytes,Label
2026/01/01 00:00:00.250000,1.500000,tcp,192.0.2.1,50000,   ->,198.51.100.7,80,FSPA_FSPA,0,0,10,1140,285,web
2026/01/01 00:00:01.000000,0.000000,udp,192.0.2.2,50001,   ->,2001:db8::1,53,INT,0,,1,74,74,names
2026/01/01 00:00:02.000000,0.000000,icmp,192.0.2.1,0x0008,   ->,192.0.2.2,0x0001,ECO,0,,1,98,98,ping
"""
ZEEK = """\
#separator \\x09
#path|conn
#fields|ts|uid|id.orig_h|id.orig_p|id.resp_h|id.resp_p|proto|duration|history|orig_pkts|orig_ip_bytes\
|resp_pkts|resp_ip_bytes|tunnel_parents|label
#types|time|string|addr|port|addr|port|enum|interval|string|count|count|count|count|set[string]|string
1767225600.250000|C1|192.0.2.1|50000|198.51.100.7|80|tcp|1.500000|ShADadFf|5|250|5|750|(empty)|web
1767225601.000000|C2|192.0.2.2|50001|2001:db8::1|53|udp|-|D|1|60|0|0|(empty)|names
1767225602.000000|C3|192.0.2.1|8|192.0.2.2|0|icmp|-|-|1|84|0|0|(empty)|ping
#close|2026-01-01-01-00-00
""".replace("|", "\t")


def as_json(time=float):
    names, *rows = (line.split("\t") for line in ZEEK.splitlines() if line.startswith(("#f", "1")))
    records = (
        {
            name: int(cell) if cell.isdigit() else cell
            for name, cell in zip(names[1:], row, strict=True)
            if cell != "-"
        }
        for row in rows
    )
    return "".join(json.dumps(record | {"ts": time(record["ts"])}) + "\n" for record in records)


FORMS = {
    "argus": ARGUS.encode(),
    "argus, packed": gzip.compress(ARGUS.encode()),
    "argus from Windows": ARGUS.replace("\n", "\r\n").encode("utf-16"),
    "argus from a spreadsheet": ARGUS.replace(",", ";")
    .replace("1.500000", "1,5")
    .replace("0.000000;", "0;")
    .encode(),
    "argus with a port's name": ARGUS.replace(",80,", ",http,").encode(),
    "zeek": ZEEK.encode(),
    "zeek, packed": gzip.compress(ZEEK.encode()),
    "zeek as in IoT-23": ZEEK.replace("\tlabel", "   label").replace("(empty)\t", "(empty)   ").encode(),
    "zeek with carriage returns": ZEEK.replace("\n", "\r").encode(),
    "json with milliseconds": as_json(lambda ts: int(1000 * float(ts))).encode(),
    "json": as_json().encode(),
    "json with ISO times": as_json(lambda ts: f"2026-01-01T00:00:0{ts[9:]}Z").encode(),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_flows(form, tmp_path):
    (path := tmp_path / "capture").write_bytes(FORMS[form])
    assert holds_flows(path)
    flows, rows, is_whole, labels, _ = read_flows(path, ReadOptions(timezone="UTC"), "Label")
    assert rows.tolist() == [0, 1, 2] and is_whole.all()
    assert [labels.labels[code] for code in labels.codes] == ["web", "names", "ping"]
    assert [flows.hosts[host] for host in flows.source] == ["192.0.2.1", "192.0.2.2", "192.0.2.1"]
    assert [flows.hosts[host] for host in flows.destination] == ["198.51.100.7", "2001:db8::1", "192.0.2.2"]
    assert (flows.time_ns - 1767225600 * 10**9).tolist() == [250_000_000, 10**9, 2 * 10**9]
    assert flows.duration_s.tolist() == [1.5, 0, 0]
    assert flows.protocol.tolist() == [TCP, UDP, ICMP]
    assert (flows.source_port.tolist(), flows.destination_port.tolist()) == ([50000, 50001, 0], [80, 53, 0])
    assert flows.flags.tolist() == [(SYN + PUSH + FIN) * (1 + REPLY), 0, 0]
    assert (flows.packets.tolist(), flows.size.tolist()) == ([10, 1, 1], [1000, 60, 84])
    assert flows.reply_share.tolist() == [0.75, 0, 0]


def test_a_log_that_is_being_written_loses_only_its_last_row():
    cut = read_block(ZEEK[: ZEEK.index("\ticmp")].encode(), "UTC")
    assert cut.flows[cut.is_whole].packets.tolist() == [10, 1]


def test_a_log_without_rows_has_no_flows():
    assert len(read_block(ZEEK[: ZEEK.index("1767")].encode(), "UTC").flows) == 0


@pytest.mark.parametrize("content", [b"", b"time,value\n1,2\n", b"\x1f\x8bnot gzip", bytes(range(256))])
def test_what_is_not_flows_is_refused(content):
    with pytest.raises(InputError, match="The block"):
        read_block(content, "UTC")


def test_a_block_may_unpack_only_so_far(monkeypatch):
    monkeypatch.setattr(files, "MOST_UNPACKED", 100)
    with pytest.raises(LimitError):
        read_block(FORMS["zeek, packed"], "UTC")


def test_joined_captures_share_their_hosts():
    flows = read_block(FORMS["zeek"], "UTC").flows
    joined = join([flows[1:2], flows[2:]])
    assert sorted(joined.hosts) == ["", "192.0.2.1", "192.0.2.2", "2001:db8::1"]
    assert np.array(joined.hosts)[joined.destination].tolist() == ["2001:db8::1", "192.0.2.2"]
