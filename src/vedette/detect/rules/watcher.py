"""Checks readings against the rules."""

from collections.abc import Callable, Iterable
from functools import partial

import numpy as np
from msgspec import structs

from vedette.core.arrays import Ids
from vedette.core.batch import Batch, State
from vedette.core.findings import Finding
from vedette.core.memory import Notes, Rows
from vedette.core.records import AnyEvent, Configured, Readings, Started, Tick
from vedette.core.series import Series, SeriesIndex
from vedette.core.times import LATEST, MINUTE
from vedette.core.watcher import Trace, Watcher
from vedette.detect.rules import board, explain, sweeps
from vedette.detect.rules.binding import Binding
from vedette.detect.rules.carried import Carried
from vedette.detect.rules.limits import code_of
from vedette.detect.rules.states import with_states
from vedette.detect.settings import DetectSettings

RESTART_GRACE = MINUTE
"""After downtime, devices get this long to say how things stand before a timer runs out on an old value."""

MOST_STATES = 50_000
"""Past this many, as from a device that invents names, only those that a rule is about are remembered."""

_NO_FLAGS = np.zeros(0, np.bool_)


class Rules(Watcher):
    """A reading that is near no limit costs the same however many rules there are on its series."""

    name = "rules"
    relearns = False
    HEARD = ("newest", "states", "up", "left")
    """The memories that hold what it was told, rather than what it made of that."""

    def __init__(self, series: SeriesIndex, settings: DetectSettings) -> None:
        self._series = series
        self._settings = settings
        self._newest = Rows(board.NEWEST, **board.NO_NEWEST)
        self._states = Notes(dict[tuple[str, str], tuple[State, int]], {})
        """The newest of each, with its time of arrival."""
        self._passed: list[State] = []  # Those of the last batch, and the ones that they replaced.
        self._up_ns = Notes(int, 0)
        self._carried = Carried()
        self._binding: Binding | None = None
        self._left = Notes(list[tuple[str, int, str]], [])
        self.memory = {
            "newest": self._newest,
            "states": self._states,
            "up": self._up_ns,
            "checks": self._carried,
            "left": self._left,
        }

    def observe(self, readings: Readings, trace: Trace) -> list[Finding]:
        batch, arrived_ns = readings.batch, readings.arrived_ns or 0
        self._note_states(readings.states, arrived_ns)
        if not self._settings.rules:
            newest = self._newest.edit(batch.series)
            sweeps.remember(newest, batch.series, batch.times_ns, batch.values, arrived_ns)
            return []
        binding = self._bound()
        texts, places = _NO_FLAGS, None
        if readings.states and (states := self._with_series(readings.states)):
            batch, texts, places = with_states(batch, states)
        if binding.any_shared and _is_out_of_step(batch, binding):
            order = np.argsort(batch.times_ns, kind="stable")
            batch, texts = batch[order], texts[order] if len(texts) else texts
            places = order if places is None else places[order]
        abnormal = trace.abnormal
        if places is not None and len(abnormal):
            abnormal = np.zeros(len(batch), np.bool_)
        self._newest.edit(batch.series)
        columns = batch.series, batch.times_ns, batch.values, texts
        kernel = partial(sweeps.observe, binding.board, *columns, arrived_ns, binding.any_shared, abnormal)
        findings = self._sweep(binding, kernel, len(batch))
        if places is not None:
            trace.abnormal[places[: len(abnormal)][abnormal]] = True
            findings = [structs.replace(finding, index=int(places[finding.index])) for finding in findings]
        return self._end_left(arrived_ns) + findings if self._left.value and arrived_ns else findings

    def handle(self, event: AnyEvent) -> list[Finding]:
        match event:
            case Started(down_ns=down_ns, at_ns=up_ns) if up_ns > down_ns:
                self._up_ns.value = up_ns
                if self._settings.rules:
                    self._resume(down_ns, up_ns)
            case Started(down_ns=down_ns, at_ns=up_ns) if up_ns < down_ns:
                self._set_back(up_ns)
            case Configured(at_ns=now_ns):
                binding = self._bound()
                self._recall_states()
                return self._end_left(now_ns) + self._tick(binding, now_ns)
            case Tick(at_ns=now_ns) if self._settings.rules:
                return self._tick(self._bound(), now_ns)
        return []

    def deadline_ns(self) -> int | None:
        due_ns = sweeps.deadline(self._bound().board) if self._settings.rules else LATEST
        return None if due_ns == LATEST else due_ns

    def heard(self, series: int) -> tuple[int, int]:
        """The time of the series' newest reading or state, and when that arrived: 0 if never live."""
        if series >= len(self._newest):
            return 0, 0
        newest = self._newest.array[series]
        return int(newest["code_ns"]), int(newest["heard_ns"])

    def newest_number(self, series: int) -> float | None:
        """Of a series that has been `heard`. None if it has sent a text since."""
        newest = self._newest.array[series]
        return float(newest["value"]) if newest["time_ns"] == newest["code_ns"] else None

    def take_over(self, findings: Iterable[Finding]) -> None:
        """Open conditions whose checks were lost with the memory, so that they can still come to an end."""
        checks, rules = self._bound().board.checks, self._settings.rules
        for finding in findings:
            rows = np.flatnonzero(checks["series"] == finding.series)
            self._bound().board.stirred[rows] = True
            check = next(
                (checks[row] for row in rows if rules[checks["rule"][row]].name == finding.rule), None
            )
            if check is None:
                self._left.value.append((finding.rule, finding.series, finding.kind))
            elif finding.kind == "stale":
                check["stale"] = True
            else:
                check["open"] = check["broken"] = check["armed"] = True
                check["since_ns"] = check["since_heard_ns"] = finding.time_ns
                check["starts_ns"][0] = check["ends_ns"][0] = finding.time_ns

    def unhear(self, series: Ids) -> None:
        """So that their readings can be given again."""
        self._newest.reset(series)

    def _bound(self) -> Binding:
        """Not before it is needed, because the memory is loaded after the watcher is made."""
        rules = self._settings.rules
        if self._binding is None or self._binding.is_outdated():
            run = np.array([(0, self._up_ns.value)], board.RUN)
            self._binding = Binding(self._series, self._settings, self._newest, run)
            if rules:
                self._binding.extend()
            self._left.value += self._carried.move_to(self._binding, [rule.name for rule in rules])
        elif rules:
            self._binding.extend()
        return self._binding

    def _resume(self, down_ns: int, up_ns: int) -> None:
        """Timers run on. But nobody knows that a value held through the downtime, until a device says so."""
        checks, run = self._bound().board.checks, self._bound().board.run
        run["up_ns"], checks["next_ns"] = up_ns, LATEST
        checks["due_ns"] = np.maximum(checks["due_ns"], up_ns + min(up_ns - down_ns, RESTART_GRACE))

    def _set_back(self, now_ns: int) -> None:
        """The clock has gone back. What it had called later counts as now."""
        live = np.flatnonzero(self._newest.array["heard_ns"]).astype(np.int32)
        newest = self._newest.edit(live)
        for field in ("time_ns", "code_ns", "heard_ns"):
            newest[field][live] = np.minimum(newest[field][live], now_ns)
        self._states.value = {
            key: (structs.replace(state, time_ns=min(state.time_ns, now_ns)), min(arrived_ns, now_ns))
            for key, (state, arrived_ns) in self._states.value.items()
        }
        self._up_ns.value = now_ns
        if self._binding:
            self._binding.board.run["up_ns"] = now_ns

    def _tick(self, binding: Binding, now_ns: int) -> list[Finding]:
        return self._sweep(binding, partial(sweeps.tick, binding.board, now_ns), len(binding.board.checks))

    def _sweep(self, binding: Binding, kernel: Callable[[int], int], length: int) -> list[Finding]:
        findings, done, counts = [], 0, binding.board.run["events"]
        while done < length:
            done = kernel(done)
            if counts[0]:
                events, counts[0] = binding.board.events[: counts[0]].tolist(), 0
                for event in events:
                    findings += self._findings(binding, *event)
        return findings

    def _findings(
        self, binding: Binding, what: int, row: int, time_ns: int, index: int, value: float, span_ns: int
    ) -> list[Finding]:
        term = binding.board.terms[row]
        check = binding.board.checks[term["check"]]
        rule, part = self._settings.rules[check["rule"]], int(term["part"])
        source = self._series[term["series"]]
        kind = "stale" if what in (board.WENT_STALE, board.FRESH_AGAIN) else "rule"
        ended = structs.replace(
            _ended(rule.name, int(check["series"]), kind, time_ns), index=index, severity=rule.severity
        )
        if what in (board.ENDED, board.FRESH_AGAIN):
            return [ended]
        if what == board.WENT_STALE:
            return [structs.replace(ended, change="began", summary=explain.staleness(rule, source, span_ns))]
        late = what == board.CAME_LATE
        summary = explain.breach(rule, part, source, value, self._text(source, value), span_ns, late)
        evidence = explain.evidence(rule, source, value) if part == 0 else {}
        began = structs.replace(ended, change="began", summary=summary, evidence=evidence)
        return [began, ended] if late else [began]

    def _end_left(self, now_ns: int) -> list[Finding]:
        left, self._left.value = self._left.value, []
        return [_ended(*condition, now_ns) for condition in left]

    def _note_states(self, states: Iterable[State], arrived_ns: int) -> None:
        known, self._passed = self._states.value, []
        for state in states:
            earlier, _ = known.get((state.device, state.name), (state, 0))
            has_room = len(known) < MOST_STATES or earlier is not state or self._with_series([state])
            if state.time_ns >= earlier.time_ns and has_room:
                known[state.device, state.name] = state, arrived_ns
            self._passed += (earlier, state)

    def _with_series(self, states: Iterable[State]) -> list[tuple[int, State]]:
        """Those that have a series on the board."""
        found = ((self._series.find(Series(state.device, state.name)), state) for state in states)
        return [(id_, state) for id_, state in found if id_ is not None and id_ < len(self._newest)]

    def _recall_states(self) -> None:
        """A state may have come before any rule was about it."""
        for id_, state in self._with_series(state for state, _ in self._states.value.values()):
            newest = self._newest.edit(np.array([id_], np.int32))[id_]
            if state.time_ns > newest["code_ns"]:
                newest["code"], newest["code_ns"] = code_of(state.text), state.time_ns
                newest["heard_ns"] = self._states.value[state.device, state.name][1]

    def _text(self, series: Series, code: float) -> str:
        """The state that a code stands for, if it stands for one."""
        newest = self._states.value.get((series.device, series.metric))
        if newest is None:
            return ""
        return next((state.text for state in (newest[0], *self._passed) if code_of(state.text) == code), "")


def _ended(rule: str, series: int, kind: str, time_ns: int) -> Finding:
    return Finding(f"rule/{rule}", series, kind, "ended", time_ns, rule=rule)


def _is_out_of_step(batch: Batch, binding: Binding) -> bool:
    """Whether series that are checked together come one after the other, and not instant by instant."""
    if not (batch.times_ns[1:] < batch.times_ns[:-1]).any():
        return False
    times_ns = batch.times_ns[binding.board.routes["shared"][batch.series]]
    return bool((times_ns[1:] < times_ns[:-1]).any())
