"""Table files, as people save them.

`read_columns` gives named, typed columns, and `read_table` makes readings of them:

    archives, text, quotes, header, layout, across, replies -> sources -> cells
    cells -> decimals, dates, zones, units -> columns
    columns -> parts, periods, timeline, evidence, entities, readings -> assemble
    assemble, storable -> preview
"""

from vedette.formats.tables.assemble import read_table
from vedette.formats.tables.columns import Column, Columns, read_columns
from vedette.formats.tables.options import ReadOptions
from vedette.formats.tables.storable import refuse_shared_times
from vedette.formats.tables.text import EXPORT_COLUMNS

__all__ = [
    "EXPORT_COLUMNS",
    "Column",
    "Columns",
    "ReadOptions",
    "read_columns",
    "read_table",
    "refuse_shared_times",
]
