"""A target takes a scratch folder, and gives a reader and sound inputs. A reader may raise only InputError.

Imports are inside the targets, so that atheris instruments no more than it needs.
"""

import gzip
import io
import json
import math
import re
import tarfile
import zipfile
from binascii import crc_hqx
from contextlib import suppress
from datetime import UTC
from pathlib import Path

import numpy as np

ROOT = Path(__file__).parents[2]
FIXTURES = ROOT / "tests" / "fixtures" / "format-1"
TARGETS = {}


def target(function):
    TARGETS[function.__name__] = function
    return function


@target
def line_protocol(scratch):
    import random

    from tests.support.line_protocol import agree, make_body
    from vedette.core.series import MAX_NAME_LENGTH
    from vedette.core.series_index import SeriesIndex
    from vedette.formats.lineprotocol import LineParser

    def read(data):
        index = SeriesIndex()
        if max(map(len, data.split(b"\n"))) < MAX_NAME_LENGTH:  # The naive parser knows no limits.
            agree(LineParser(index), index, data, 10 ** (len(data) % 2 * 9))
        else:
            LineParser(index).parse(data)

    return read, [b'a,device=b v=1,s="on" 5', *(make_body(random.Random(seed)) for seed in range(200))]


@target
def readings(scratch):
    from vedette.core.series_index import SeriesIndex
    from vedette.formats.readings import parse_readings

    def read(data):
        assert np.isfinite(parse_readings(data, SeriesIndex(), UTC).batch.values).all()

    return read, [
        b'[{"device":"a","metric":"t","value":1.5,"time":1773144060,"unit":"C","tags":{"k":"v"}}]',
        b'{"device":"a","metric":"mode","text":"on","time":"2026-03-10T12:00:00Z"}',
    ]


@target
def dialects(scratch):
    from tests.support.dialects import Rig

    def read(data):
        rig = Rig()
        topic, _, payload = data.partition(b"\n")
        for device in (None, "own"):
            rig.send(topic.decode(errors="ignore"), payload, device=device)
            assert np.isfinite(rig.parsed.batch.values).all()

    cases = json.loads((ROOT / "tests/formats/dialects/cases.json").read_bytes())
    described = {"~": "a", "stat_t": "~/b", "unit_of_meas": "W", "val_tpl": "{{ value_json.p }}", "name": "P"}
    exposes = [{"type": "numeric", "property": "t", "unit": "C", "features": [{"property": "u"}]}]
    messages = [(case.get("topic", "a/b"), case.get("payload", "")) for case in cases] + [
        ("homeassistant/sensor/a/config", described | {"dev": {"name": "A"}}),
        ("zigbee2mqtt/bridge/devices", [{"friendly_name": "a", "definition": {"exposes": exposes}}]),
        ("v1/devices/me/telemetry", [{"ts": 1773144060000, "values": {"t": 1}}]),
        ("v1/gateway/telemetry", {"a": [{"ts": 1773144060000, "values": {"t": 1}}]}),
        ("a/senml", [{"bn": "a:", "bt": 1773144060, "bv": 1, "n": "t", "u": "Cel", "v": 2, "t": -5}]),
        ("tele/a/SENSOR", {"Time": "2026-03-10T12:00:00", "DS18B20": {"Temperature": 2}, "TempUnit": "C"}),
        ("a/events/rpc", {"method": "NotifyStatus", "params": {"ts": 1773144060, "em:0": {"power": 3}}}),
        (
            "v3/app/devices/a/up",
            {
                "end_device_ids": {"device_id": "a"},
                "received_at": "2026-03-10T12:00:00Z",
                "uplink_message": {"decoded_payload": {"t": 1}, "rx_metadata": [{"rssi": -9, "snr": 2}]},
            },
        ),
        (
            "application/1/device/2/event/up",
            {"deviceInfo": {"deviceName": "a"}, "object": {"t": 1}, "rxInfo": [{"rssi": -9, "snr": 2}]},
        ),
    ]
    texts = ((topic, body if isinstance(body, str) else json.dumps(body)) for topic, body in messages)
    return read, [f"{topic}\n{text}".encode() for topic, text in texts]


@target
def mqtt(scratch):
    from tests.support.mqtt_bytes import check_codec, sound_sessions

    return check_codec, sound_sessions()


@target
def printouts(scratch):
    from tests.support.dialects import Rig
    from vedette.connect.serial.lines import Lines
    from vedette.connect.serial.printout import Printout
    from vedette.core.errors import InputError

    def read(data):
        printout, out, lines = Printout(), Rig().out, Lines()
        whole = Lines().feed(data)
        assert lines.feed(data[: len(data) // 2]) + lines.feed(data[len(data) // 2 :]) == whole
        for line in whole:
            with suppress(InputError):
                out.add("board", printout.read(line))
        assert np.isfinite(out.drain().batch.values).all()

    texts = ['{"t":21.5,"a":[1,2]}', "t=21.5 h=40", "Humidity: 40 %  Heat: 21,5 °C", 't;h\n1,5;"2"', "1 2 3"]
    return read, [f"{text}\r\n".encode() for text in texts]


@target
def robot_lines(scratch):
    from vedette.features.robots.patrol.protocol import decode, encode

    def read(data):
        if (message := decode(b"%s*%04X" % (data, crc_hqx(data, 0xFFFF)))) is not None:
            assert decode(encode(message)) == message
            assert all(math.isfinite(field) for field in message if field is not None)

    return read, [b"STATE 1 2 3 4 5 6 0 300 -", b"SENSE 21.5 3 - 0.1 0 0 12", b"DRIVE 1 -2", b"RESET"]


@target
def settings(scratch):
    """Also the lists that name hosts and ports, which are only decoded here. Nothing is started."""
    from tests.support.sites import SiteSettings
    from vedette.core.settings import encode_settings
    from vedette.formats.settings import read_settings

    def read(data):
        if b"known" not in data:  # It names files to read.
            config = read_settings(scratch / "vedette.toml", data, SiteSettings)
            assert (
                config.detect
                and config.messaging(lambda name: [name])
                and encode_settings(config) is not None
            )

    return read, [b'[[notify]]\nurl="json://localhost"', *_settings_in_docs()]


@target
def watching(scratch):
    """Settings that are accepted must work on the readings that they name."""
    from tests.support.sites import SiteSettings
    from vedette.core.batch import Batch, Parsed
    from vedette.core.errors import InputError
    from vedette.core.records import Readings, Tick
    from vedette.core.series import Series
    from vedette.core.series_index import SeriesIndex
    from vedette.engine.pipeline import Pipeline
    from vedette.engine.screen import Screen
    from vedette.formats.settings import read_settings
    from vedette.learn.virtual.sensors import VirtualSensors

    def read(data):
        if b"known" in data:
            return
        site, index = read_settings(scratch / "vedette.toml", data, SiteSettings), SeriesIndex()
        devices, metrics = (
            {name.replace("*", "1") for name in re.findall(rf'{key} = "([^"]+)"', data.decode("latin-1"))}
            for key in ("device", "metric")
        )
        ids = [index.add(Series(one, metric)) for one in devices or "a" for metric in metrics or "t"]
        times_ns = np.repeat(1773144060 + 600 * np.arange(40), len(ids)) * 10**9
        values = np.random.default_rng(0).choice([-99, 0, 1, 5, 2000], len(times_ns))
        parsed = Screen(index, site).apply(Parsed(Batch.of(ids * 40, times_ns, values)))
        batch, pipeline = (
            VirtualSensors(index, site.virtual).extend(parsed.batch),
            Pipeline(index, site.detect),
        )
        assert np.isfinite(batch.values).all()
        pipeline.apply(Readings(batch, (), int(times_ns[-1])))
        pipeline.apply(Tick(at_ns=int(times_ns[-1]) + 10**14))
        pipeline.load(pipeline.save())

    watched = re.compile(rb"\[\[(rule|rule_set|series|virtual|fusion|fire)]]")
    seeds = list(filter(watched.search, _settings_in_docs()))
    for seed in seeds:  # So that compiling isn't taken for a hang.
        with suppress(InputError):
            read(seed)
    return read, [b"", *seeds]


@target
def schedules(scratch):
    from vedette.core.errors import InputError
    from vedette.core.schedule import Schedule
    from vedette.core.times import EARLIEST, LATEST, parse_bound, parse_duration, to_datetime

    def read(data):
        text = data.decode(errors="ignore")
        with suppress(InputError):
            assert Schedule(text).minutes.any()
        with suppress(InputError):
            assert 0 <= parse_duration(text) <= LATEST
        with suppress(InputError):
            to_datetime(parse_bound(text, UTC, EARLIEST))

    return read, [b"Mon-Fri 08:00-18:00; Sat,Sun", b"1h30m", b"1.5 d", b"2026-03-10T12:00:00+01:00", b"17.5"]


@target
def waveforms(scratch):
    from scipy.io import savemat, wavfile

    from vedette.formats.waveforms.blocks import decode_block
    from vedette.formats.waveforms.files import read_waveform

    def read(data):
        if suffix := {b"MA": ".mat", b"PK": ".npz", b"\x93N": ".npy"}.get(data[:2]):
            waveform = read_waveform(_put(scratch / f"a{suffix}", data), 1000)
        else:
            waveform = decode_block(data, 1000, "float32" if data[:1] == b"\0" else None)
        assert np.isfinite(waveform.samples).all() and len(waveform.samples) == len(waveform.channels)

    wave = np.sin(np.arange(24))
    return read, [
        _saved(savemat, {"X097_DE_time": wave, "t": np.arange(24) / 1000, "s": {"fs": 1000}}),
        _saved(wavfile.write, 8000, (wave * 999).astype(np.int16).reshape(-1, 2)),
        _saved(np.savez, x=wave, rpm=1500),
        _saved(np.save, wave),
        wave.astype("<f4").tobytes(),
        b"[1.5, 2, -3e2]",
    ]


@target
def beds(scratch):
    from vedette.signals.beds.recordings import read_block

    def read(data):
        assert np.isfinite(read_block(data, None).samples).all()

    mat = np.arange(128, dtype=np.uint8).reshape(2, 8, 8)
    return read, [
        json.dumps(mat[0].tolist()).encode(),
        b"1,2,3,4\n" * 30,
        _saved(np.save, mat),
        _saved(np.savez, frames=mat, label=np.array([b"left", b"right"])),
        _saved(np.savez_compressed, frames=mat),
    ]


@target
def flow_files(scratch):
    from tests.support.flow_files import FORMS
    from vedette.formats.flows.files import read_block

    def read(data):
        flows = read_block(data, "UTC").flows
        assert np.isfinite([flows.duration_s, flows.packets, flows.size, flows.reply_share]).all()

    return read, list(FORMS.values())


@target
def netflow(scratch):
    import struct

    from tests.support.netflow import ANSWERED, ASKED, NOW_S, TEMPLATE, version_5, version_9
    from vedette.core.errors import InputError
    from vedette.formats.flows.netflow import FlowCollector

    def read(data):
        collector = FlowCollector()
        for datagram in data.split(b"||"):
            with suppress(InputError):
                collector.take(datagram, "192.0.2.1", NOW_S)
        for line in (collector.log() + collector.log()).splitlines():
            assert line.count(b"\t") == 11 + line.startswith(b"#fields")

    def ipfix(set_id, body):
        return struct.pack("!HHIIIHH", 10, 20 + len(body), NOW_S, 1, 0, set_id, 4 + len(body)) + body

    ends = b"".join(ASKED[:2])
    return read, [
        version_5(ASKED, ANSWERED),
        TEMPLATE + b"||" + version_9(256, ends + struct.pack("!HHI", 23, 6, 2)),
        ipfix(2, struct.pack("!12H", 256, 5, 8, 4, 12, 4, 152, 8, 153, 8, 1, 8))
        + b"||"
        + ipfix(256, ends + struct.pack("!3Q", NOW_S * 1000, NOW_S * 1000 + 5, 99)),
    ]


@target
def models(scratch):
    from vedette.learn.model_file import decode_model
    from vedette.learn.tables.model import TableModel

    files = [file.read_bytes() for file in sorted(FIXTURES.glob("*.model"))]
    whole, seeds = _by_member(files)

    def read(data):
        model = decode_model(whole(data), TableModel, "It")
        rows = np.random.default_rng(0).normal(0, 30, (20, len(model.features)))
        assert model.predict(rows).classes.max() < len(model.classes)

    return read, seeds


@target
def backups(scratch):
    from hashlib import sha256

    from vedette.store.backup.archive import SUMS, check_backup, write_backup
    from vedette.store.folder import Folder
    from vedette.store.store import own_store

    with own_store(folder := Folder(scratch / "data")):
        whole = gzip.compress(_saved(lambda out: write_backup(folder, out)))
    files = {"FORMAT": b"1\n", "history/a.parquet": b"PAR1"}
    sums = "".join(f"{sha256(content).hexdigest()}  {name}\n" for name, content in files.items())

    def packed(out, mode):
        with tarfile.open(fileobj=out, mode=mode) as archive:
            for name, content in (files | {SUMS: sums.encode()}).items():
                member = tarfile.TarInfo(name)
                member.size, member.mtime = len(content), 0.5 * (name == SUMS)
                archive.addfile(member, io.BytesIO(content))

    # These have no catalog, and so are small enough for a change to hit a header.
    small = [_saved(packed, mode)[:6144] for mode in ("w", "w:gz", "w:bz2", "w:xz")]
    return lambda data: check_backup(io.BytesIO(data)), [whole, *small]


@target
def exports(scratch):
    from tests.support.photos import put_photo
    from vedette.features.cameras.evidence.export import Export
    from vedette.features.cameras.evidence.verify import Verifier
    from vedette.store.blocks import Search
    from vedette.store.folder import Folder
    from vedette.store.store import own_store

    with own_store(Folder(scratch / "data")) as store:
        put_photo(store.media, now_ns := 1773144060 * 10**9)
        exported = (Export(store.database, store.media, Search("photo"), marked) for marked in (False, True))
        whole, seeds = _by_member([b"".join(export.zipped(now_ns)) for export in exported])
    return lambda data: Verifier().check(_put(scratch / "a.zip", whole(data))), seeds


@target
def tables(scratch):
    from vedette.formats.tables import read_table

    return lambda data: read_table([_put(scratch / "a.csv", data)]), [
        b"time,device,t\n2026-03-10T12:00:00Z,a,1.5\n2026-03-10T12:01:00Z,b,2\n",
        b'Date;Time;"T (C)"\r\n13.03.2026;12:00;1,5\r\n14.03.2026;12:01;2\r\n',
        b"ts\tv\n1773144060\t1\n1773144120\ton\n",
    ]


def _settings_in_docs():
    pages = (page.read_bytes() for page in sorted((ROOT / "docs").glob("*.md")))
    return [block for page in pages for block in re.findall(rb"```toml\n(.*?)```", page, re.DOTALL)]


def _put(path, content):
    path.write_bytes(content)
    return path


def _saved(save, *arguments, **named):
    save(out := io.BytesIO(), *arguments, **named)
    return out.getvalue()


def _by_member(archives):
    """A ZIP's checksums stop most changes. So an input is an archive, or a member's number and content."""
    opened = [zipfile.ZipFile(io.BytesIO(archive)) for archive in archives]
    contents = [{name: archive.read(name) for name in archive.namelist()} for archive in opened]
    members = [(content, name) for content in contents for name in content]

    def whole(data):
        if not data or data[0] >= len(members):
            return data
        content, changed = members[data[0]]
        with zipfile.ZipFile(out := io.BytesIO(), "w") as archive:
            for name, member in (content | {changed: data[1:]}).items():
                archive.writestr(name, member)
        return out.getvalue()

    return whole, archives + [bytes([at]) + content[name] for at, (content, name) in enumerate(members)]
