"""Turns what happened to a check into findings."""

from collections.abc import Callable, Sequence

from msgspec import structs

from vedette.core.findings import Finding
from vedette.core.series import Series
from vedette.core.series_index import SeriesIndex
from vedette.detect.rules import board, explain
from vedette.detect.rules.board import RuleBoard
from vedette.detect.rules.settings import Rule


class Findings:
    def __init__(
        self, series: SeriesIndex, rules: Sequence[Rule], text: Callable[[Series, float], str]
    ) -> None:
        """`text` gives the state that a code stands for."""
        self._series, self._rules, self._text = series, rules, text

    def of(
        self,
        live: RuleBoard,
        what: int,
        row: int,
        time_ns: int,
        index: int,
        value: float,
        span_ns: int,
        late: bool = False,
    ) -> Finding:
        """The arguments after the board are the fields of an event."""
        term = live.terms[row]
        check = live.checks[term["check"]]
        rule, part = self._rules[check["rule"]], int(term["part"])
        source = self._series[term["series"]]
        kind = "stale" if what in (board.WENT_STALE, board.FRESH_AGAIN) else "rule"
        over = structs.replace(
            ended(rule.name, int(check["series"]), kind, time_ns), index=index, severity=rule.severity
        )
        if what in (board.ENDED, board.FRESH_AGAIN):
            return over
        if what == board.WENT_STALE:
            return structs.replace(over, change="began", summary=explain.staleness(rule, source, span_ns))
        summary = explain.breach(rule, part, source, value, self._text(source, value), span_ns, late)
        evidence = explain.evidence(rule, source, value) if part == 0 else {}
        began = structs.replace(over, change="began", summary=summary, evidence=evidence)
        # The same rule may have an open alert on the series, which this one must not end.
        return structs.replace(began, watcher=f"late {began.watcher}") if late else began


def ended(rule: str, series: int, kind: str, time_ns: int) -> Finding:
    return Finding(f"rule/{rule}", series, kind, "ended", time_ns, rule=rule)


def withdrawn(rule: str, series: int, kind: str, time_ns: int, why: str) -> Finding:
    return structs.replace(ended(rule, series, kind, time_ns), change="withdrawn", summary=why)
