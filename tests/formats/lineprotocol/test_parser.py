import influxdb.line_protocol
import numpy as np
import pytest
from influxdb_client import Point

from vedette.core.batch import NO_TIME, State
from vedette.core.series import Series
from vedette.core.series_index import SeriesIndex
from vedette.core.times import LATEST, SECOND
from vedette.formats.lineprotocol import MAX_LINE_BYTES, LineParser, keys


@pytest.fixture
def index():
    return SeriesIndex()


@pytest.fixture
def parse(index):
    return LineParser(index).parse


def test_the_device_is_the_tag_device_else_host_else_the_measurement(parse, index):
    parse(b"air,host=pi,device=freezer t=1\nair,host=pi t=1\nair t=1")
    assert list(index) == [
        Series("freezer", "air.t", (("host", "pi"),)),
        Series("pi", "air.t"),
        Series("air", "air.t"),
    ]


def test_the_order_of_tags_does_not_matter(parse):
    assert parse(b"m,a=1,b=2 v=1\nm,b=2,a=1 v=2").batch.series.tolist() == [0, 0]


def test_a_bound_sender_writes_only_for_its_device_whatever_others_have_sent(parse, index):
    body = b"m v=1\nm,device=pump v=2\nm,host=fan v=3"
    parse(body)
    parsed = parse(body + b"\nm,device=new v=4", device="pump")
    assert [index[id_].device for id_ in parsed.batch.series] == ["pump", "pump"]
    assert [reject.where for reject in parsed.rejects] == ["line 3", "line 4"]
    assert len(index) == 3


def test_a_timestamp_too_large_for_its_unit_is_left_for_the_intake(parse):
    parsed = parse(b"m v=1\nm v=1 1773144060\nm v=1 1773144060000\nm v=1 " + b"9" * 30, SECOND)
    assert parsed.batch.times_ns.tolist() == [NO_TIME, 1773144060 * SECOND, 1773144060000, LATEST]


def test_texts_become_states_without_their_repeats(parse, index):
    parsed = parse(b'm s="a" 1\nm s="a" 2\nm s="b",\xff=1 3\nm s="b" 4\nm s="a" 5')
    assert parsed.states == [State("m", "m.s", time, text) for time, text in [(1, "a"), (4, "b"), (5, "a")]]
    assert not len(index)


def test_a_body_as_an_editor_saves_it_gives_the_clean_result(parse):
    parsed = parse(b'\xef\xbb\xbf# a "comment\r\n\r\n  m  v=1  5 \r\n\t\r\nm v=t\r\n')
    assert (parsed.batch.values.tolist(), parsed.batch.times_ns.tolist()) == ([1, 1], [5, NO_TIME])
    assert not parsed.rejected


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        (b"bad", "no fields"),
        (b"bad a=1,b", "name=value"),
        (b"bad a=1,b=NaNa", "finite number"),
        (b"bad a=1,b=-in", "finite number"),
        (b"bad a=1,b=1e999", "finite number"),
        (b"bad a=1,b=%d" % (2**1024 - 2**970), "too large"),
        (b'bad a=1,b="open', "closing quote"),
        (b"bad a=1 12.5", "timestamp"),
        (b"bad,tag= a=1", "a tag"),
        (b"bad,t=1,t=2 a=1", "twice"),
        (b",t=1 a=1", "measurement"),
        (b"bad a=1,\xff=2", "UTF-8"),
        (b'bad a=1,b="\xff"', "UTF-8"),
        (b"bad a=1," + b"n" * 600 + b"=2", "512 characters"),
        (b"bad a=1," + b"n" * 600 + b'="text"', "512 characters"),
        (b'bad,t=%b s="text",a=1' % (b"n" * 600), "512 characters"),
        (b"bad " + b"a=1," * (MAX_LINE_BYTES // 2) + b"a=1", "1,048,576 bytes"),
    ],
    ids=lambda given: str(given[:20]),
)
def test_a_bad_line_costs_only_itself_and_leaves_nothing(parse, index, line, reason):
    for _ in range(2):
        parsed = parse(b'good v=1\n%b\ngood v=2\ngood s="fine"\n' % line)
        assert parsed.batch.values.tolist() == [1, 2]
        assert [state.text for state in parsed.states] == ["fine"]
        assert list(index) == [Series("good", "good.v")]
        (reject,) = parsed.rejects
        assert (reject.where, parsed.rejected) == ("line 2", 1)
        assert reason in reject.reason
        assert reject.sample == line[:120].decode(errors="replace")


@pytest.mark.parametrize("word", [b"nan", b"NaN", b"-nan", b"+Inf", b"-inf", b"ovf"])
def test_a_field_that_could_not_be_read_costs_only_itself(parse, index, word):
    for _ in range(2):
        parsed = parse(b'm a=1,b=%b,s="fine" 5\nm b=%b\nm b=%b,a=2 6' % (word, word, word))
        assert (parsed.batch.values.tolist(), parsed.batch.times_ns.tolist()) == ([1, 2], [5, 6])
        assert [state.text for state in parsed.states] == ["fine"]
        assert list(index) == [Series("m", "m.a")]
        assert [reject.where for reject in parsed.rejects] == ["line 1", "line 2", "line 3"]
        assert '"b" is not a finite number' in parsed.rejects[0].reason
    parse(b"m b=3")
    assert parse(b"m a=1,b=%b" % word).batch.values.tolist() == [1]


def test_the_longest_text_and_the_widest_line_are_taken(parse):
    fields = MAX_LINE_BYTES // 4 - 1
    parsed = parse(
        b"m v=1\n" * 16_383 + b"m " + b",".join([b"a=1"] * fields) + b'\nm s="%b"' % (b"x" * 65_536)
    )
    assert (len(parsed.batch), len(parsed.states[0].text)) == (16_383 + fields, 65_536)


def test_known_series_are_still_taken_at_the_limit_of_series():
    parsed = LineParser(SeriesIndex(limit=1)).parse(b"m a=1\nm a=2,b=2\nm a=3")
    assert parsed.batch.values.tolist() == [1, 3]
    assert "limit of 1 series" in parsed.rejects[0].reason


def test_all_bad_lines_are_counted_and_the_first_twenty_are_kept_in_order(parse):
    parsed = parse(b"m,t= v=1\nbad\nm v=1\n" * 20_000)
    assert (parsed.rejected, len(parsed.batch)) == (40_000, 20_000)
    assert [reject.where for reject in parsed.rejects] == [f"line {n}" for n in range(1, 30) if n % 3]


def test_the_key_cache_stays_bounded_and_forgetting_changes_no_id(index, monkeypatch):
    monkeypatch.setattr(keys, "MAX_WORDS", 1 << 14)
    parser = LineParser(index)
    body = b"".join(b"m,device=d%d a=1,b=2\n" % number for number in range(10_000))
    for _ in range(2):
        assert np.array_equal(parser.parse(body).batch.series, np.arange(20_000))
    assert len(parser._keys.words) <= 1 << 14


def test_keys_that_land_in_the_same_slot_stay_apart():
    cache = keys.KeyCache()
    names = [b"a", b"a\0", b"12345678a", b"12345678b"]

    def entries(parent):
        return [keys.find_entry(cache.words, slots, parent, name, 0, len(name)) for name in names]

    slots = np.zeros(8, np.int32)  # As many as there are keys, so that searches run past those of others.
    first, second = entries(-1), entries(-2)
    assert len({*first, *second}) == 8
    assert (entries(-1), entries(-2)) == (first, second)


def from_influxdb_client(point):
    return Point.from_dict(point).to_line_protocol()


def from_influxdb(point):
    return influxdb.line_protocol.make_lines({"points": [point]})


@pytest.mark.parametrize("write", [from_influxdb_client, from_influxdb])
@pytest.mark.parametrize("name", ["cold room, left", 'say "hi"', "a=b", r"C:\data", "Kühlraum ❄", "x#'"])
def test_what_real_clients_write_comes_back_as_it_was_given(parse, index, write, name):
    numbers = {name: 0.1 + 0.2, "count": -(2**40), "on": True, "tiny": 1e-7, "huge": 1e22, "whole": 3.0}
    fields = numbers | {"text": f"{name}\\"}
    point = {"measurement": name, "tags": {"device": name, name: name}, "fields": fields, "time": 12}
    parsed = parse(write(point).encode())
    read = dict(zip((index[id_] for id_ in parsed.batch.series), parsed.batch.values, strict=True))
    assert read == {Series(name, f"{name}.{key}", ((name, name),)): value for key, value in numbers.items()}
    assert parsed.states == [State(name, f"{name}.text", 12, fields["text"])]


def test_a_text_with_line_breaks_as_influxdb_client_sends_it_is_one_state(parse):
    line = Point("log").field("message", "failed:\nerror code=5").to_line_protocol()
    parsed = parse(f"{line}\nbad".encode())
    assert [state.text for state in parsed.states] == ["failed:\nerror code=5"]
    assert (len(parsed.batch), parsed.rejects[0].where) == (0, "line 3")
