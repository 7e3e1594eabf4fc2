"""Random bodies of line protocol, and the comparison of the parser with a naive one."""

import random

from msgspec.structs import astuple

from tests.support import naive
from vedette.core.series_index import SeriesIndex
from vedette.formats.lineprotocol import LineParser

NAMES = [
    b"a",
    b"b",
    b"device",
    b"host",
    b"longer-than-a-word",
    "é".encode(),
    rb"\ ",
    rb"\,",
    rb"\=",
    rb"\\",
    rb"\n",
]
VALUES = b'1 -2.5 .5e-3 7i 7u t FALSE 5e-324 9007199254740993i "" "on" "a,b=\\"" "two\nlines" "\\\\"'.split(
    b" "
)
VALUES += [b"nan", b"-Inf"]
TIMES = [b"", b" 0", b" -5", b"  1773144060", b" 9223372036854775807", b" 9223372036854775808 ", b"\r"]
NOISE = [*(bytes([byte]) for byte in b' ,="\\\n\r\t#-+.eiu0\xff\x00'), b"", b"nan", b"1e999", b"\xef\xbb\xbf"]


def make_body(rng):
    """Mostly sound lines, with a few bytes changed, added or cut."""

    def name():
        return b"".join(rng.choices(NAMES, k=rng.choice([1, 1, 1, 2])))

    def line():
        tags = b"".join(b",%b=%b" % (name(), name()) for _ in range(rng.randrange(3)))
        fields = b",".join(b"%b=%b" % (name(), rng.choice(VALUES)) for _ in range(rng.randint(1, 3)))
        return b"%b%b %b%b" % (name(), tags, fields, rng.choice(TIMES))

    body = b"\n".join(line() for _ in range(rng.randrange(6)))
    for _ in range(rng.randrange(5)):
        at = rng.randint(0, len(body))
        body = body[:at] + rng.choice(NOISE) + body[at + rng.choice([0, 0, 1, 1, 3, 1000]) :]
    return body


def agree(parser, index, body, unit_ns=1, device=None):
    known = {series.key for series in index}
    parsed = parser.parse(body, unit_ns, device)
    readings, states, bad = naive.parse(body, unit_ns, device)
    batch = parsed.batch
    keys = [index[id_].key for id_ in batch.series]
    assert list(zip(keys, batch.times_ns.tolist(), batch.values.tolist(), strict=True)) == readings, body
    assert [astuple(state) for state in parsed.states] == states, body
    assert [reject.where for reject in parsed.rejects] == [f"line {number}" for number in bad[:20]], body
    assert parsed.rejected == len(bad), body
    assert {series.key for series in index} == known | set(keys), body


def fuzz(bodies):
    rng = random.Random(1)
    for _ in range(bodies // 100):
        index = SeriesIndex()
        parser = LineParser(index)
        for _ in range(100):
            agree(parser, index, make_body(rng), rng.choice([1, 10**9]), rng.choice([None, None, "a", "b"]))
