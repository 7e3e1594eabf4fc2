"""Checks readings against the rules."""

from vedette.core import words
from vedette.core.findings import Change, Finding
from vedette.core.memory import Notes
from vedette.core.patterns import fits
from vedette.core.records import AnyEvent, Readings, Tick
from vedette.core.series import SeriesIndex
from vedette.core.watcher import Trace, Watcher
from vedette.detect.rules.settings import Rule
from vedette.detect.settings import DetectSettings


class Rules(Watcher):
    name = "rules"
    relearns = False

    def __init__(self, series: SeriesIndex, settings: DetectSettings) -> None:
        self._series = series
        self._rules = {rule.name: rule for rule in settings.rules}
        self._broken = Notes(dict[tuple[str, int], tuple[int, float, bool]], {})
        self.memory = {"broken": self._broken}

    def observe(self, readings: Readings, trace: Trace) -> list[Finding]:
        findings, broken = [], self._broken.value
        for rule in self._rules.values():
            for index, (id_, time_ns, value) in enumerate(
                zip(*(column.tolist() for column in readings.batch.columns), strict=True)
            ):
                series, key = self._series[id_], (rule.name, id_)
                if not fits(series.device, rule.device) or not fits(
                    series.metric.rpartition(".")[2].lower(), rule.metric.lower()
                ):
                    continue
                if (rule.above is not None and value > rule.above) or (
                    rule.below is not None and value < rule.below
                ):
                    since_ns, _, is_open = broken.get(key, (time_ns, value, False))
                    broken[key] = since_ns, value, time_ns >= since_ns + rule.for_.ns
                    if broken[key][2] and not is_open:
                        findings.append(self._finding(rule, id_, "began", time_ns, index, value))
                elif broken.pop(key, (0, 0, False))[2]:
                    findings.append(self._finding(rule, id_, "ended", time_ns, index, value))
        return findings

    def handle(self, event: AnyEvent) -> list[Finding]:
        findings = []
        for (name, id_), (since_ns, value, is_open) in self._broken.value.items():
            rule = self._rules.get(name)
            if isinstance(event, Tick) and rule and not is_open and since_ns + rule.for_.ns <= event.at_ns:
                self._broken.value[name, id_] = since_ns, value, True
                findings.append(self._finding(rule, id_, "began", since_ns + rule.for_.ns, -1, value))
        return findings

    def deadline_ns(self) -> int | None:
        return min(
            (
                since_ns + self._rules[name].for_.ns
                for (name, _), (since_ns, _, is_open) in self._broken.value.items()
                if not is_open and name in self._rules
            ),
            default=None,
        )

    def _finding(
        self, rule: Rule, id_: int, change: Change, time_ns: int, index: int, value: float
    ) -> Finding:
        series = self._series[id_]
        limits = {
            key: limit for key, limit in (("low", rule.below), ("high", rule.above)) if limit is not None
        }
        side, key = ("above", "high") if value > limits.get("high", value) else ("below", "low")
        summary = (
            f"{series.label} is {words.quantity(value, series.unit)}, "
            f"{side} the limit of {words.quantity(limits.get(key, value), series.unit)}"
        )
        summary += f" for {words.duration(rule.for_.ns)}." if rule.for_.ns else "."
        evidence = {"value": value, **limits}
        return Finding(
            f"rule/{rule.name}",
            id_,
            "rule",
            change,
            time_ns,
            index,
            summary,
            evidence,
            rule.severity,
            rule.name,
        )
