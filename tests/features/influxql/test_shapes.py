import pytest

from tests.features.influxql.generated import Queries
from vedette.core.errors import InputError
from vedette.features.influxql import grammar, shapes

AWKWARD = [
    """SELECT "a='x'" FROM air WHERE host = ('x')""",
    "SELECT heat FROM air WHERE 'x=' = host AND room = 'it\\'s'AND n>=5.5 AND n<7AND n=-1",
    "SELECT heat FROM air WHERE time > 1h30m AND time < 5m * 2 -- n = 3",
    "SELECT heat FROM /=5/ WHERE host =~ /* =2 */ /a\\/=1/ OR host !~/$/",
    "SELECT heat FROM air WHERE host = $gap0 AND n = 1",
    "SELECT heat FROM air WHERE host = /a/; SELECT n FROM air WHERE host =~ 'a'",
    "SELECT heat FROM air WHERE time > 99999999999999999w",
    "SELECT heat FROM air WHERE n = 99999999999999999999999 LIMIT",
    "SHOW TAG VALUES WITH KEY =~ /o/ WHERE host = 'a'; SHOW MEASUREMENTS WITH MEASUREMENT =~ /i/",
]


def outcome(parse, query):
    try:
        return repr(parse(query, {}))
    except InputError as error:
        return str(error)


@pytest.mark.parametrize("query", AWKWARD)
def test_what_only_looks_like_a_value_is_left_as_it_is(query):
    for text in (query, query.replace("x", "y").replace("5", "6")):
        assert outcome(shapes.parse, text) == outcome(grammar.parse, text)


def test_generated_queries_parse_as_they_do_whole():
    generate = Queries(0)
    for query in (generate() for _ in range(100)):
        assert outcome(shapes.parse, query) == outcome(grammar.parse, query)


def test_other_values_need_no_parser(monkeypatch):
    query = "SELECT heat FROM air WHERE host = '{}' AND room =~ /{}/ AND time > {}ms".format
    expected = grammar.parse(query("b", "^y", 20), {})
    shapes.parse(query("a", "^x", 1), {})
    monkeypatch.delattr(grammar, "parse")
    assert shapes.parse(query("b", "^y", 20), {}) == expected
