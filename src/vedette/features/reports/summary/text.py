"""A summary's parts, and its text at the length that a service has room for."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from vedette.core import words
from vedette.features.reports.coverage import Span

LINES_SHOWN, NAMES_SHOWN = 4, 3


class Line(NamedTuple):
    text: str
    address: str = ""
    """The page that has more."""


Weighed = tuple[float, Line]


class Section(NamedTuple):
    heading: str
    lines: list[Line]
    """The most important comes first."""


class Summary(NamedTuple):
    title: str
    period: Span
    is_quiet: bool
    sections: list[Section]
    """The most important comes first, and none is empty."""
    footing: str
    """What it rests on."""
    has_earlier: bool
    """Whether there are readings from before its period."""
    missing: list[int]
    """The partitions that it leaves out."""

    @property
    def text(self) -> str:
        return f"{self.title}\n{next(self.bodies())}"

    def bodies(self) -> Iterator[str]:
        """Yield the body, and then ever shorter ones. Each counts what it leaves out."""
        for most in range(LINES_SHOWN, 0, -1):
            yield "\n\n".join([*(_written(section, most) for section in self.sections), self.footing])
        for kept in range(len(self.sections), -1, -1):
            rest = ", ".join(f"{heading.lower()} {len(lines):,}" for heading, lines in self.sections[kept:])
            shown = [_written(section, 1) for section in self.sections[:kept]]
            yield "\n".join([*shown, *([f"{'Also' if kept else 'In all'}: {rest}."] if rest else [])])


def named(names: Iterable[str]) -> str:
    """Write a few names, and count the others."""
    listed: Sequence[str] = list(dict.fromkeys(names))
    if len(listed) > NAMES_SHOWN:
        listed = [*listed[: NAMES_SHOWN - 1], f"{len(listed) - NAMES_SHOWN + 1:,} more"]
    return " and ".join(filter(None, [", ".join(listed[:-1]), listed[-1]]))


def _written(section: Section, most: int) -> str:
    lines = [f"- {words.one_line(line.text)}" for line in section.lines[:most]]
    more = len(section.lines) - len(lines)
    return "\n".join(
        [section.heading + (f" ({len(lines)} of {len(section.lines):,})" if more else ""), *lines]
    )
