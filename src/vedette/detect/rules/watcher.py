"""Checks readings against the rules."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial

import numpy as np
from msgspec import structs

from vedette.core.arrays import Flags, Ids, Ints
from vedette.core.batch import Batch, State
from vedette.core.findings import Finding
from vedette.core.memory import Notes, Rows
from vedette.core.records import AnyEvent, Configured, Readings, Retired, Started, Tick
from vedette.core.series_index import SeriesIndex
from vedette.core.times import EARLIEST, LATEST, MINUTE
from vedette.core.units import Conversion
from vedette.core.watcher import Trace, Watcher
from vedette.detect.rules import board, edits, explain, sweeps
from vedette.detect.rules.binding import Binding
from vedette.detect.rules.carried import Carried, RuleMove
from vedette.detect.rules.crossings import any_crosses
from vedette.detect.rules.findings import Findings, ended, withdrawn
from vedette.detect.rules.late import Late
from vedette.detect.rules.limits import code_of
from vedette.detect.rules.order import arranged
from vedette.detect.rules.replay import LATE
from vedette.detect.rules.settings import Rule
from vedette.detect.rules.states import LastStates
from vedette.detect.settings import DetectSettings

RESTART_GRACE = MINUTE
"""After downtime, devices get this long to say how things stand before a timer runs out on an old value."""

_AT_ONCE = 1
"""This deadline has always passed."""


class Rules(Watcher):
    """A reading that is near no limit costs the same however many rules there are on its series."""

    name = "rules"
    relearns = False
    HEARD = ("newest", "states", "up", "left", "gaps", "late", "late texts")
    """The memories that hold what it was told, rather than what it made of that."""

    def __init__(self, series: SeriesIndex, settings: DetectSettings) -> None:
        self._series = series
        self._settings = settings
        self._newest = Rows(board.NEWEST, **board.NO_NEWEST)
        self._states = LastStates(series)
        self._findings = Findings(series, settings.rules, self._states.text)
        self._up_ns = Notes(int, 0)
        self._carried = Carried()
        self._binding: Binding | None = None
        self._left = Notes(list[tuple[str, int, str]], [])
        self._moved: list[RuleMove] = []  # Checks that have to be judged under their new settings.
        self._gaps = Rows(board.GAPS)
        self._late = Late()
        self._overtaken: dict[int, int] = {}
        """By series, the arrival of the live reading that an import has taken the place of."""
        self.memory = {
            "gaps": self._gaps,
            "late": self._late,
            "late texts": self._states.late_texts,
            "newest": self._newest,
            "states": self._states.newest,
            "up": self._up_ns,
            "checks": self._carried,
            "left": self._left,
        }

    def observe(self, readings: Readings, trace: Trace) -> list[Finding]:
        batch, arrived_ns = readings.batch, readings.arrived_ns or 0
        self._states.note(readings.states, arrived_ns)
        if not arrived_ns:
            self._note_import(batch)
        if not self._settings.rules:
            newest = self._newest.edit(batch.series)
            sweeps.remember(newest, batch.series, batch.times_ns, batch.values, arrived_ns)
            return []
        binding = self._bound()
        settled = self._settle(arrived_ns) if arrived_ns and (self._left.value or self._moved) else []
        states = self._with_series(readings.states) if readings.states else []
        shared = binding.board.routes["shared"] if binding.any_shared else None
        batch, texts, places = arranged(batch, states, shared, bool(arrived_ns))
        abnormal = trace.abnormal
        if places is not None and len(abnormal):
            abnormal = np.zeros(len(batch), np.bool_)
        self._newest.edit(batch.series)
        columns = batch.series, batch.times_ns, batch.values, texts
        late = np.empty(len(batch), np.int64)
        kernel = partial(
            sweeps.observe, binding.board, *columns, arrived_ns, binding.any_shared, abnormal, late
        )
        findings = self._sweep(binding, kernel, len(batch))
        _, _, late_count, gap_count = binding.board.run.item(0)
        if late_count or gap_count:
            binding.board.run["late"] = binding.board.run["gaps"] = 0
            self._gaps.edit(batch.series)
            findings += self._keep_late(batch, texts, late[:late_count], arrived_ns) if late_count else []
        if places is not None:
            trace.abnormal[places[: len(abnormal)][abnormal]] = True
            findings = [structs.replace(finding, index=int(places[finding.index])) for finding in findings]
        return settled + findings

    def handle(self, event: AnyEvent) -> list[Finding]:
        match event:
            case Started(down_ns=down_ns, at_ns=up_ns) if up_ns > down_ns:
                self._up_ns.value = up_ns
                if self._settings.rules:
                    self._resume(down_ns, up_ns)
            case Started(down_ns=down_ns, at_ns=up_ns) if up_ns < down_ns:
                self._set_back(up_ns)
            case Configured(at_ns=now_ns):
                self._bound()
                self._recall_states()
                return self._settle(now_ns)
            case Retired(series=series, into=into):
                if into is None:
                    self._states.forget(series)
                self.unhear(np.array(series, np.int32))
                self._carried.forget(series)
                self._binding = None
            case Tick(at_ns=now_ns) if self._settings.rules:
                self._bound()
                findings = self._settle(now_ns)
                return findings + self._judge_late(now_ns) if self._late.due_ns <= now_ns else findings
        return []

    def is_urgent(self, readings: Readings) -> bool:
        """A reading is urgent if it takes a test across its limit, in either direction."""
        if not self._settings.rules:
            return False
        if (binding := self._binding) is None:
            return True
        batch, texts, _ = arranged(readings.batch, self._states.with_series(readings.states), None, True)
        return any_crosses(binding.board, batch.series, batch.times_ns, batch.values, texts)

    def deadline_ns(self) -> int | None:
        if not self._settings.rules:
            return None
        due_ns = min(sweeps.deadline(self._bound().board), self._late.due_ns)
        if self._left.value or self._moved:
            return _AT_ONCE
        return None if due_ns == LATEST else due_ns

    def succeed(self, before: Sequence[Rule]) -> list[tuple[Finding, Finding]]:
        """Go on from other rules, before anything else is asked. Gives what was renamed, old and new."""
        moves = self._bind(edits.successors(before, self._settings.rules))
        self._moved = [move for move in moves if move.row >= 0]
        return [
            (ended(move.name, move.series, kind, 0), ended(name, move.series, kind, 0))
            for move in self._moved
            if (name := self._rule_of(move.row).name) != move.name
            for kind in move.kinds
        ]

    def heard(self, series: int) -> tuple[int, int]:
        """Return the time of the series' newest reading or state, and its arrival (0 if never live)."""
        if series >= len(self._newest):
            return 0, 0
        newest = self._newest.array[series]
        return int(newest["code_ns"]), int(newest["heard_ns"])

    def is_overtaken(self, series: int) -> bool:
        """Return whether, since the start, an import has brought a newer reading than the last live one."""
        return self._overtaken.get(series) == self.heard(series)[1]

    def newest_number(self, series: int) -> float | None:
        """Return the newest number of a series that has been `heard`, or None if it has sent text since."""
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

    def recalibrate(self, changes: Mapping[int, Conversion]) -> None:
        """Restate the readings that a rise or a fall is measured from, so that the step counts as neither."""
        for series, convert in changes.items() if self._settings.rules else ():
            windows = self._bound().board.windows
            rows = (windows["series"] == series) & ~windows["is_mean"]
            windows["sums"][rows] = windows["sums"][rows] * convert.scale + convert.offset
            windows["dips"][rows] *= convert.scale
            windows["peaks"][rows] *= convert.scale
            if convert.scale < 0:
                for low, high in ("dips", "peaks"), ("dips_ns", "peaks_ns"):
                    windows[low][rows], windows[high][rows] = windows[high][rows], windows[low][rows]

    def unhear(self, series: Ids) -> None:
        """Forget the newest readings of these series, so that their readings can be given again."""
        self._newest.reset(series)

    def _bound(self) -> Binding:
        """Return the binding, made only when needed because the memory loads after the watcher is made."""
        if self._binding is None:
            self._bind({})
        elif self._binding.is_outdated():
            self._moved = [move for move in self._bind({}) if move.row >= 0]
        elif self._settings.rules:
            self._binding.extend()
        assert self._binding
        return self._binding

    def _bind(self, successors: Mapping[str, Sequence[str]]) -> list[RuleMove]:
        rules, run = self._settings.rules, board.blank(board.RUN, {"up_ns": self._up_ns.value}, 1)
        self._binding = Binding(self._series, self._settings, self._newest, self._gaps, run)
        if rules:
            self._binding.extend()
        moves = self._carried.move_to(self._binding, [rule.name for rule in rules], successors)
        self._left.value += [
            (one.name, one.series, kind) for one in moves if one.row < 0 for kind in one.kinds
        ]
        return moves

    def _rule_of(self, row: int) -> Rule:
        return self._settings.rules[int(self._bound().board.checks[row]["rule"])]

    def _settle(self, now_ns: int) -> list[Finding]:
        """Run the timers, and judge what has moved. An alert that only the settings ended is withdrawn."""
        binding, findings = self._bound(), self._end_left(now_ns)
        checks, moved, self._moved = binding.board.checks, self._moved, []
        breached = [move for move in moved if checks[move.row]["open"] and checks[move.row]["broken"]]
        clocks_ns = checks["clock_ns"][rows := [move.row for move in breached]]
        checks["clock_ns"][rows + [move.row for move in moved if move.is_edited]] = EARLIEST
        for move in breached:
            edits.start_means(binding.board, move.row)
        ticked = self._tick(binding, now_ns)
        checks["clock_ns"][rows] = clocks_ns
        for move in breached:
            check, name = checks[move.row], self._rule_of(move.row).name
            if not check["broken"]:
                check["open"], check["ends_ns"][0] = False, now_ns
                findings.append(withdrawn(name, move.series, "rule", now_ns, explain.loosening(name)))
            elif move.is_edited:
                findings += self._restated(binding, move.row, now_ns)
        for move in moved:
            if checks[move.row]["stale"] and not (rule := self._rule_of(move.row)).max_age:
                checks[move.row]["stale"] = False
                findings.append(
                    withdrawn(rule.name, move.series, "stale", now_ns, explain.loosening(rule.name))
                )
        return findings + ticked

    def _restated(self, binding: Binding, row: int, now_ns: int) -> list[Finding]:
        """Restate an open breach in the words of its edited rule."""
        live = binding.board
        span_ns = max(int(live.checks[row]["clock_ns"]) - int(live.checks[row]["since_ns"]), 0)
        began = [
            self._findings.of(live, board.BEGAN, term, now_ns, -1, value, span_ns)
            for term, value in edits.holding(live, row)[:1]
        ]
        return [structs.replace(finding, change="changed") for finding in began]

    def _keep_late(self, batch: Batch, texts: Flags, rows: Ints, arrived_ns: int) -> list[Finding]:
        """Keep late readings a moment for the rest of their backlog. A file's have no clock to wait by."""
        late = np.zeros(len(rows), LATE)
        late["series"], late["time_ns"], late["value"] = batch[rows].columns
        late["is_text"], late["arrived_ns"] = texts[rows] if len(texts) else False, arrived_ns
        self._late.add(late, arrived_ns)
        if len(codes := set(late["value"][late["is_text"]].tolist())):
            self._states.note_late(codes)
        if arrived_ns and not self._late.is_full:
            return []
        return [structs.replace(finding, index=int(rows[-1])) for finding in self._judge_late(arrived_ns)]

    def _judge_late(self, now_ns: int) -> list[Finding]:
        """A breach that goes on becomes the live check's. One that is over has an alert of its own."""
        binding, findings = self._bound(), []
        looks = self._late.look(binding.board, now_ns)
        if now_ns and looks:
            for look in looks:
                if look.is_whole:
                    look.replay.hand_over()
            findings += self._tick(binding, now_ns)
        for look in looks:
            binding.board.stirred[look.replay.row] = True
            for term, value, since_ns, began_ns, ended_ns in look.news(binding.board):
                began = self._findings.of(
                    binding.board, board.BEGAN, term, began_ns, -1, value, began_ns - since_ns, True
                )
                ended_ns = min(ended_ns, now_ns or LATEST)
                findings += began, structs.replace(began, change="ended", time_ns=ended_ns)
        return findings

    def _note_import(self, batch: Batch) -> None:
        newest, ids = self._newest.edit(batch.series), batch.series
        is_live = newest["heard_ns"][ids] != 0
        ids, times_ns, values = ids[is_live], batch.times_ns[is_live], batch.values[is_live]
        last_ns = newest["time_ns"][ids]
        ids = np.unique(
            ids[(times_ns > last_ns) | ((times_ns == last_ns) & (values != newest["value"][ids]))]
        )
        self._overtaken.update(zip(ids.tolist(), newest["heard_ns"][ids].tolist(), strict=True))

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
        self._states.set_back(now_ns)
        self._up_ns.value = now_ns
        self._late.set_back(now_ns)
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
                findings += [self._findings.of(binding.board, *event) for event in events]
        return findings

    def _end_left(self, now_ns: int) -> list[Finding]:
        left, self._left.value = self._left.value, []
        names = {rule.name for rule in self._settings.rules} if left else set()
        return [
            withdrawn(name, id_, kind, now_ns, explain.withdrawal(name, self._series[id_], name in names))
            for name, id_, kind in left
        ]

    def _with_series(self, states: Iterable[State]) -> list[tuple[int, State]]:
        """Return the states that have a series on the board, each with its id."""
        return [pair for pair in self._states.with_series(states) if pair[0] < len(self._newest)]

    def _recall_states(self) -> None:
        """A state may have come before any rule was about it."""
        for id_, state in self._with_series(state for state, _ in self._states.newest.value.values()):
            newest = self._newest.edit(np.array([id_], np.int32))[id_]
            if state.time_ns > newest["code_ns"]:
                newest["code"], newest["code_ns"] = code_of(state.text), state.time_ns
                newest["heard_ns"] = self._states.newest.value[state.device, state.name][1]
