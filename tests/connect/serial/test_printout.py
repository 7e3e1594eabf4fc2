from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from vedette.connect.serial.lines import MAX_LINE, Lines
from vedette.connect.serial.printout import Printout
from vedette.core.errors import InputError

BOOT = b"""\xff\x00\xe0\x9c ets Jan  8 2013,rst cause:2, boot mode:(3,6)
ets Jun  8 2016 00:22:57
rst:0x1 (POWERON_RESET),boot:0x13 (SPI_FAST_FLASH_BOOT)
configsip: 0, SPIWP:0xee
mode:DIO, clock div:1
load:0x3fff0030,len:1344
ho 0 tail 12 room 4
tail 8
I (29) boot: chip revision: 3
Build:Mar 27 2021
Hello, world
IP address: 192.168.1.5
Error: no sensor
"""


def read(text, **options):
    printout, found = Printout(**options), []
    for line in Lines().feed(text + b"\n"):
        with suppress(InputError):
            found += filter(None, [printout.read(line)])
    return found


@pytest.mark.parametrize(
    ("line", "values"),
    [
        (b'{"t": 21.5, "fan": {"rpm": 3}}', {"t": 21.5, "fan": {"rpm": 3}}),
        (b'\xff\x00data: {"t": 21.5}', {"t": 21.5}),
        (b"t=21.5 h=40 mode=auto", {"t": "21.5", "h": "40", "mode": "auto"}),
        (b"t:21.5,h:40", {"t": "21.5", "h": "40"}),
        (b"t=21,5;h=40;", {"t": "21,5", "h": "40"}),
        (b"door=open", {"door": "open"}),
        (b"Temperature = 21.5 *C", {"Temperature": "21.5 °C"}),
        (b"Temp: 21.5 \xb0C Wind: 3 m/s", {"Temp": "21.5 °C", "Wind": "3 m/s"}),
        (
            "Humidity: 45.00%  Heat index: 23.00°C 73.40°F".encode(),
            {"Humidity": "45.00%", "Heat index": "23.00°C"},
        ),
        (b"21.5,40,", {"column1": "21.5", "column2": "40"}),
        (b"21,5;40", {"column1": "21,5", "column2": "40"}),
        (b"21.5 nan", {"column1": "21.5", "column2": "nan"}),
        (b"512", {"value": "512"}),
    ],
)
def test_a_line_is_read_amid_boot_messages(line, values):
    assert read(BOOT + line + b"\r\n" + BOOT + line) == [values, values]


@pytest.mark.parametrize(
    "line",
    [
        b'{"t": 21',
        b'1, "b": {"t": 2}}',
        b'{"t": 2{"t": 21}',
        b'{"t\x81": 2}',
        b"t=2t=21.5",
        b"t:2t:21.5",
        b"\xf01.5,40",
    ],
)
def test_half_a_line_gives_no_value(line):
    assert read(line) == []


def test_a_header_names_the_columns_and_a_remark_does_not():
    text = b"t,h\nSensor found, starting\n1,2\nerror,again\n3,4\n4\n5,6,7\nh,t\n8,9"
    assert read(text) == [{"t": "1", "h": "2"}, {"t": "3", "h": "4"}, {"h": "8", "t": "9"}]


def test_given_columns_win_over_a_header():
    assert read(b"a,b,c\n12:00:05,2,on", columns=["", "t", "fan"]) == [{"t": "2", "fan": "on"}]


def test_a_new_program_is_followed_after_three_rows():
    assert read(b"1\n2\n3\n4", header="t,h") == [{"value": "3"}, {"value": "4"}]


def test_an_endless_line_is_refused_once():
    lines = Lines()
    found = [line for chunk in [b"1" * 3000] * 9 + [b"\n2\n"] for line in lines.feed(chunk)]
    assert list(map(len, found)) == [MAX_LINE + 1, 1]


@given(st.lists(st.binary() | st.text('ab1.,;:= \t"{}\r\n').map(str.encode)), st.booleans())
def test_any_bytes_give_the_same_lines_however_they_are_cut_and_no_crash(chunks, torn):
    lines = Lines(torn)
    assert [line for chunk in chunks for line in lines.feed(chunk)] == Lines(torn).feed(b"".join(chunks))
    assert all(isinstance(values, dict) for values in read(b"".join(chunks)))
