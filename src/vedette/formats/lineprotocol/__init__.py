"""InfluxDB line protocol: `measurement[,tag=value...] field=value[,field=value...] [timestamp]`."""

from vedette.formats.lineprotocol.lines import MAX_LINE_BYTES
from vedette.formats.lineprotocol.parser import LineParser

__all__ = ["MAX_LINE_BYTES", "LineParser"]
