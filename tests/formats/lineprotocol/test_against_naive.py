import os
import random
import struct
import subprocess
import sys
from decimal import Decimal, localcontext

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.line_protocol import NAMES, NOISE, TIMES, VALUES, agree, fuzz
from vedette.core.series_index import SeriesIndex
from vedette.formats.lineprotocol import LineParser


@settings(max_examples=300, derandomize=True, deadline=None, database=None)
@given(
    st.lists(
        st.sampled_from([*NAMES, *VALUES, *TIMES, *NOISE, b"\na v=", b"\na v=1"]) | st.binary(max_size=3)
    )
)
def test_any_bytes_are_read_as_the_naive_parser_reads_them(pieces):
    index = SeriesIndex()
    agree(LineParser(index), index, b"".join(pieces))


def test_damaged_lines_are_read_as_the_naive_parser_reads_them():
    fuzz(5000)


@pytest.mark.slow
def test_damaged_lines_are_read_within_bounds(tmp_path):
    # Bounds checks are compiled in, so they need a process and a cache of their own.
    settings = {
        "NUMBA_BOUNDSCHECK": "1",
        "NUMBA_CACHE_DIR": str(tmp_path),
        "PYTHONPATH": os.pathsep.join(sys.path),
    }
    script = "from tests.support.line_protocol import fuzz; fuzz(5000)"
    subprocess.run([sys.executable, "-c", script], env=os.environ | settings, check=True)


def spell_numbers(rng):
    value = struct.unpack("d", struct.pack("Q", rng.randrange(0x7FEF << 48)))[0]
    value = rng.choice([value, rng.gauss(20, 5), rng.random() * 1e-308, float(rng.getrandbits(62))])
    with localcontext(prec=1200):
        halfway = (Decimal(value) + Decimal(np.nextafter(value, np.inf))) / 2
    yield from (repr(value), f"-{value:.17g}", f"{value:.{rng.randrange(25)}E}", f"{value:.3f}")
    yield from (str(halfway), f"{halfway:.{rng.randrange(15, 24)}e}")
    yield f"{rng.getrandbits(rng.randint(1, 70))}e{rng.randint(-370, 285)}"


def test_every_spelling_of_a_number_gives_the_bits_that_python_gives():
    rng = random.Random(2)
    spellings = [text for _ in range(10_000) for text in spell_numbers(rng)]
    spellings += [
        "-0",
        "0e999",
        "1e-99999999999999999999",
        "1.7976931348623158e308",
        "2.2250738585072011e-308",
    ]
    spellings += ["2.4703282292062328e-324", "1e23", "+1.", "0." + "0" * 400 + "1e400", "9" * 19, "9" * 20]
    spellings += [str(2**power + step) for power in range(50, 66) for step in (-1, 0, 1)]
    parsed = LineParser(SeriesIndex()).parse("\n".join(f"m v={text}" for text in spellings).encode())
    assert [value.hex() for value in parsed.batch.values.tolist()] == [
        float(text).hex() for text in spellings
    ]
