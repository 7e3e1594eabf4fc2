"""Values that are well formed, and that code tends not to expect."""

import re

_LITERAL = re.compile(rb'"[^"\n]*"|-?\d[\d.]*|true|false|null')
_GROUP = re.compile(rb"\[[^][]*]|\{[^{}]*}")
AWKWARD = [
    *b"0 -1 0.5 1e-320 1e18 1e308 -1e308 1e999 nan inf 4294967296 9223372036854775808 true null".split(),
    *rb'[] [[]] [0] [""] [null] {} {"":{}} "" "*" "[" "\u0000" "\ud800" "0s" "9999w" "nan" "1e999"'.split(),
    *b'"0001-01-01T00:00:00" "9999-12-31T23:59:59-23:00" "http://["'.split(),
    '"²"'.encode(),
    b"9" * 400,
    b"9" * 5000,
    b"[" * 2000 + b"]" * 2000,
]


def spoiled(data, rng):
    """JSON, TOML or the like, with one value changed."""
    if not (literals := [*_LITERAL.finditer(data), *_GROUP.finditer(data)]):
        return data
    start, stop = rng.choice(literals).span()
    return data[:start] + rng.choice([*AWKWARD, rng.choice(literals)[0]]) + data[stop:]
