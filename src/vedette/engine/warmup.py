"""Loads or compiles the kernels that readings pass through, so that the first ones don't have to wait."""

import numpy as np

from vedette.core.batch import Parsed
from vedette.core.records import Readings, Tick
from vedette.core.series_index import SeriesIndex
from vedette.core.times import SECOND
from vedette.core.watcher import Trace
from vedette.detect.rules.settings import Rule
from vedette.detect.settings import DetectSettings
from vedette.detect.verdicts.looks import NO_SIZE, Stretch, grown
from vedette.engine.pipeline import Pipeline
from vedette.formats.clocks.dating import Clocks
from vedette.formats.clocks.past import RememberedPast
from vedette.formats.decimals import as_decimals
from vedette.formats.lineprotocol import LineParser
from vedette.formats.lineprotocol.keys import KeyCache
from vedette.store import totals
from vedette.store.extremes import extremes
from vedette.store.ordering import by_series_and_time
from vedette.store.outlines import SPAN, outline


def warm_up() -> None:
    index = SeriesIndex()
    body = b"".join(b"room heat=%d,door=%d %d\n" % (row, row % 2, 60 * row) for row in range(1, 9))
    batch = LineParser(index).parse(body, SECOND).batch
    KeyCache().make_room(len(index))
    Pipeline(index, DetectSettings()).apply(Readings(batch, arrived_ns=SECOND))
    ruled = Pipeline(index, DetectSettings(rules=(Rule(name="warm", above=0),)))
    ruled.apply(Tick(at_ns=SECOND))
    ruled.apply(Readings(batch, arrived_ns=SECOND))
    ruled.deadline_ns()
    ruled.is_urgent(Readings(batch))
    Clocks(index, RememberedPast()).date(Parsed(batch), SECOND)
    totals.add_newer(np.zeros(len(index), totals.TOTAL), outline(by_series_and_time(batch), SPAN))
    grown(NO_SIZE, Stretch.of(batch, Trace.blank(len(batch)), np.arange(len(batch))))
    as_decimals(batch)
    extremes(batch.times_ns, batch.values)
