"""Quotes that span lines. Left to DuckDB, one that never closes swallows the rest of the file unnoticed."""

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

_PIECE = 1 << 22
_LONGEST_ROW = 1 << 16


def disarm_stray_quotes(copy: Path, skip: int, separator: str, width: int) -> bool:
    """Overwrite stray quotes, so that each costs only its row. Return whether real cells hold line breaks."""
    mark = re.escape(separator)
    field = rf'(?: *"(?:[^"]|"")*+" *|(?! *")[^{mark}\n]*+)'
    whole_row = re.compile(rf"{field}(?:{mark}{field})*+\n".encode())
    swallowed_row = re.compile(rf'\n(?=[^"\n]*\d)(?:[^"\n{mark}]*{mark}){{{max(width - 1, 1)}}}'.encode())
    breaks = False
    with copy.open("r+b") as file:
        head = b"".join(file.readline() for _ in range(skip))
        done = len(head)
        file.seek(0)
        file.write(head.replace(b'"', b" "))  # They would upset the count of the lines to skip.
        file.flush()
        for start, end in _lines_with_odd_quotes(copy):
            if start < done:
                continue
            file.seek(start)
            text = file.read(end - start + _LONGEST_ROW)
            row = whole_row.match(text)
            if row and not swallowed_row.search(row[0]):
                done = start + row.end()
                breaks |= done > end
            else:
                file.seek(start)
                file.write(text[: end - start].replace(b'"', b"?"))
    return breaks


def _lines_with_odd_quotes(copy: Path) -> Iterator[tuple[int, int]]:
    with copy.open("rb") as file:
        offset = 0
        while piece := file.read(_PIECE) + file.readline():
            if b'"' in piece:
                data = np.frombuffer(piece, np.uint8)
                bounds = np.r_[0, np.flatnonzero(data == ord("\n")) + 1]
                quotes = np.diff(np.searchsorted(np.flatnonzero(data == ord('"')), bounds))
                for line in np.flatnonzero(quotes % 2):
                    yield offset + int(bounds[line]), offset + int(bounds[line + 1])
            offset += len(piece)
