"""Loads or compiles the kernels that readings pass through, so that the first ones don't have to wait."""

from vedette.core.records import Readings
from vedette.core.series import SeriesIndex
from vedette.core.times import SECOND
from vedette.detect.settings import DetectSettings
from vedette.engine.pipeline import Pipeline
from vedette.formats.lineprotocol import LineParser


def warm_up() -> None:
    index = SeriesIndex()
    body = b"".join(b"room heat=%d,door=%d %d\n" % (row, row % 2, 60 * row) for row in range(1, 9))
    batch = LineParser(index).parse(body, SECOND).batch
    Pipeline(index, DetectSettings()).apply(Readings(batch, arrived_ns=SECOND))
