"""Files of line protocol, such as `influx_inspect export` and `influxd inspect export-lp` write."""

import re
from collections.abc import Iterator
from pathlib import Path

from vedette.core.batch import NO_TIME
from vedette.core.errors import InputError
from vedette.core.line_fields import FieldKind
from vedette.core.series_index import SeriesIndex
from vedette.core.times import FIRST_BELIEVED
from vedette.core.words import count
from vedette.formats.histories.points import Points
from vedette.formats.lineprotocol import MAX_LINE_BYTES, LineParser
from vedette.formats.lineprotocol.fields import Field
from vedette.formats.lineprotocol.names import StateName, Texts

_NAME = r"(?:[^\\ ,=]|\\.)++"
_LINE = re.compile(rf'(?:[^\\ ,;"]|\\.)++(?:,{_NAME}={_NAME})*+ +{_NAME}=[-+.\d"tTfF]')
_STATEMENT = re.compile(rb"^CREATE (?=DATABASE|RETENTION)", re.MULTILINE)
_STAMP = re.compile(r" (\d{9,19})\s*$")
_INTERNAL = b"# CONTEXT-DATABASE:_internal"
_PIECE = 1 << 22


def is_lines(head: list[str]) -> bool:
    data = [line.strip() for line in head if line.strip() and not line.startswith("#")]
    return head[0].startswith("# INFLUXDB EXPORT") or 2 * sum(map(bool, map(_LINE.match, data))) > len(data)


def read_lines(path: Path, points: Points) -> None:
    verbatim = _Verbatim(points)
    parser, unit_ns = LineParser(SeriesIndex(), verbatim), _unit_ns(path)
    rejected, first, lines = 0, "", 0
    for piece in _pieces(path):
        parsed = parser.parse(piece, unit_ns)
        if (parsed.batch.times_ns == NO_TIME).any():
            raise InputError("a line has no time, and stored readings need one")
        points.extend(parsed.batch)
        for state in parsed.states:
            points.add(verbatim.with_texts[int(state.name)], state.time_ns, state.text)
        if parsed.rejects and not first:
            reject = parsed.rejects[0]
            first = f"line {lines + int(reject.where.removeprefix('line '))}: {reject.reason}"
        rejected, lines = rejected + parsed.rejected, lines + piece.count(b"\n")
    if rejected:
        points.notes.append(f"Set aside {count(rejected, 'bad line')}. The first is {first}.")


def unit_ns_of(stamp: int) -> int:
    """Return the coarsest of seconds to nanoseconds in which a timestamp is not far in the future."""
    return next((unit for unit in (10**9, 10**6, 10**3) if stamp * unit < 9 * FIRST_BELIEVED), 1)


def _unit_ns(path: Path) -> int:
    with path.open(encoding="utf-8") as lines:
        stamps = (_STAMP.search(line[-30:]) for line in lines if not line.startswith("#"))
        return next((unit_ns_of(int(stamp[1])) for stamp in stamps if stamp), 1)


def _pieces(path: Path) -> Iterator[bytes]:
    """Yield whole lines. An export's statements, and InfluxDB's statistics of itself, become comments."""
    is_internal = False
    with path.open("rb") as file:
        while piece := file.read(_PIECE) + file.readline(MAX_LINE_BYTES):
            for part in re.split(rb"(?=# CONTEXT-DATABASE:)", piece):
                if part.startswith(b"# CONTEXT-DATABASE:"):
                    is_internal = part.startswith(_INTERNAL)
                yield b"\n" * part.count(b"\n") if is_internal else _STATEMENT.sub(b"# ", part)


class _Verbatim:
    """Names nothing yet, since an export has the unit of a value on other lines than the value."""

    def __init__(self, points: Points) -> None:
        self._points = points
        self._numbers: dict[Field, int] = {}
        self.with_texts: list[Field] = []

    def check(self, field: Field, device: str | None) -> None:
        """Refuse nothing."""

    def inlet(self, field: Field, device: str | None, texts: Texts, kind: FieldKind) -> int:
        self._points.kinds[field] = kind
        return self._points.id_of(field)

    def states(self, field: Field, device: str | None) -> list[StateName]:
        if field not in self._numbers:
            self._numbers[field] = len(self.with_texts)
            self.with_texts.append(field)
        return [("", str(self._numbers[field]))]
