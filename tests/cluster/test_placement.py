import re
import tomllib
from pathlib import Path

import numpy as np
import pytest

from tests.support.sites import SiteSettings
from vedette.cluster import messages
from vedette.cluster.placement import place, unsupported
from vedette.core.batch import Batch, State
from vedette.core.errors import InputError
from vedette.core.records import Readings
from vedette.formats.settings import convert_settings
from vedette.store import codec

RELAYS = """
actuator = [
    { name = "heat", on.url = "http://relay/1", off.url = "http://relay/2", interlock = ["cool"] },
    { name = "cool", on.url = "http://relay/3", off.url = "http://relay/4" },
]
rule = [{ name = "Cold", device = "a", below = 0 }, { name = "Warm", device = "b*", above = 9 }]
response = [{ rule = "Cold", switch = "heat" }, { rule = "Warm", switch = "cool" }]
"""


def config(text):
    return convert_settings(tomllib.loads(text), SiteSettings)


@pytest.mark.parametrize(
    "text",
    [
        'device = [{ device = "a", place = "P" }, { device = "b", place = "P" }]\n'
        'fire = [{ device = "a" }, { device = "b" }]',
        'device = [{ device = "a", group = "G" }]\nseries = [{ device = "b*", group = "G" }]',
        'device = [{ device = "a", group = "F" }, { device = "c*", group = "F" },'
        '{ device = "*d", group = "G" }, { device = "b", group = "G" }]',
        'device = [{ device = "b", replaces = "a" }]',
        'rule = [{ name = "R", device = "a", above = 1, and = [{ device = "b", above = 1 }] }]',
        'device = [{ device = "b", group = "G1" }]\n'
        'rule = [{ name = "R", device = "a", above = 1, or = [{ group = "G*", above = 1 }] }]',
        'virtual = [{ device = "b", metric = "m", formula = "x",'
        ' inputs = [{ name = "x", device = "a", metric = "x" }] }]',
        RELAYS,
    ],
)
def test_what_the_settings_tie_together_shares_a_partition(text):
    placement = place(config(text), 200, {"a": 7})
    assert placement.of_device("b") == 7
    assert placement.of_device("other") != 7
    with pytest.raises(InputError, match='"a" and "b"'):
        place(config(text), 200, {"a": 7, "b": 8})


@pytest.mark.parametrize("name", ["b", "b*"])
def test_a_place_draws_new_devices_to_its_others_and_ties_none(name):
    settings = config(f'device = [{{ device = "a", place = "P" }}, {{ device = "{name}", place = "P" }}]')
    assert place(settings, 200, {"a": 7}).of_device("b") == 7
    assert place(settings, 200, {}).of_device("b") == place(settings, 200, {}).of_device("a")
    assert place(settings, 200, {"a": 7, "b": 8}).of_device("a") == 7


def test_a_tie_counts_for_more_than_a_place():
    settings = config(
        'device = [{ device = "a", place = "P" }, { device = "b1", place = "P" },'
        '{ device = "c*", place = "P" }]\n'
        'series = [{ device = "?1", group = "G" }]'
    )
    placement = place(settings, 200, {"a": 7, "z1": 8})
    assert [placement.of_device(device) for device in ("b1", "c1", "c2")] == [8, 8, 7]


def test_a_source_is_read_by_its_devices_partition_alone():
    settings = config('poll = [{ device = "a", url = "http://meter/" }]')
    placement = place(settings, 8, {"a": 7})
    assert [len(placement.share(settings, one).poll) for one in range(8)] == [0] * 7 + [1]


def test_a_source_that_is_renamed_stays_with_its_history():
    old, new = (config(f'poll = [{{ device = "{name}", url = "http://meter/" }}]') for name in "ab")
    assert place(new, 200, {"a": 7}, place(old, 200, {"a": 7})).of_device("b") == 7


def test_the_devices_of_other_sites_are_tied_by_no_pattern():
    settings = config('series = [{ device = "pump*", group = "G" }]')
    assert place(settings, 200, {"pump": 7, "pump@north": 8, "Vedette@north": 8}).of_device("pump-2") == 7


def test_a_response_that_waits_for_a_look_is_with_the_camera():
    settings = config(
        'actuator = [{ name = "horn", on.url = "http://relay/1", off.url = "http://relay/2" }]\n'
        'scene = [{ camera = "hall", name = "door", states = ["closed", "open"] }]\n'
        'response = [{ device = "a", switch = "horn", seen = "door open" }]'
    )
    placement = place(settings, 8, {"a": 7})
    assert placement.share(settings, 7) == settings
    assert not placement.share(settings, 6).scene


def test_the_manual_gives_the_reason_for_each_key_that_is_refused():
    manual, refused = (Path(__file__).parents[2] / "docs/cluster.md").read_text(), unsupported(SiteSettings)
    section = manual.partition("### Settings that are refused")[2].partition("\n#")[0]
    assert all(refused.values()), "Name the key in `in_cluster`, or give its reason in `not_in_cluster`."
    assert dict(re.findall(r"^\| `\[*(\w+)\]*` \| (.*) \|$", section, re.MULTILINE)) == refused
    lists = {key for key, _, _ in SiteSettings.lists()}
    assert f"{len(lists - refused.keys())} of the {len(lists)} lists" in section


def test_an_actuator_is_switched_by_one_partition_alone():
    settings = config(RELAYS)
    placement = place(settings, 8, {"a": 7})
    assert placement.share(settings, 7) == settings
    assert placement.share(settings, 6) == SiteSettings(rules=settings.rules)


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("computer = [{}]", "`computer`. It measures one computer"),
        ('camera = [{ name = "hall", usb = 0 }]', '"hall" is on one computer'),
        ('modbus = [{ device = "m", port = "COM1", register = [{ metric = "v", address = 0 }] }]', "`host`"),
        ("retention_megabytes = 100", "`retention_megabytes`"),
    ],
)
def test_settings_that_would_be_ignored_are_refused(text, complaint):
    with pytest.raises(InputError, match=complaint):
        place(config(text), 2, {})


def test_a_large_record_is_cut_with_each_state_among_its_readings():
    random, size = np.random.default_rng(0), 150_000
    states = tuple(
        State("a", "s", at, random.bytes(200_000).hex()) for at in (0, 0, 0, 0, 0, 0, 100_000, size)
    )
    batch = Batch.of(np.zeros(size), np.arange(size), random.normal(size=size))
    bodies = messages.carrying(Readings(batch, states, 1), 1)
    parts = [codec.decode("Readings", codec.VERSION, messages.decode(body).body) for body in bodies]
    assert max(map(len, bodies)) < 1 << 20
    assert (Batch.join([part.batch for part in parts]).values == batch.values).all()
    assert sum((part.states for part in parts), ()) == states
    assert all(100_000 in part.batch.times_ns for part in parts if states[-2] in part.states)
