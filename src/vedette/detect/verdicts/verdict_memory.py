"""Remembers how alerts looked and what people said of them, and rules on new conditions."""

from collections.abc import Iterator

import numpy as np
from msgspec import Struct

from vedette.core.arrays import Flags, Floats
from vedette.core.findings import Finding
from vedette.core.memory import Memory, Notes
from vedette.core.series_index import SeriesIndex
from vedette.core.times import EARLIEST, LATEST, SECOND
from vedette.detect.verdicts.knowledge import Knowledge
from vedette.detect.verdicts.known import Known, KnownVerdict
from vedette.detect.verdicts.looks import ABOVE, BELOW, Appearance, Size, has_lasted, resembles

KEPT = 1000
"""So many alerts with a verdict are kept, and as many without. The oldest go first."""
LEARNED_FROM = 300
"""What carries over to other series is learned from the latest so many verdicts."""
SMALLER = 2.0
"""After real trouble, an earlier false alarm covers only events that are at most this many times smaller."""
_ANY_SIZE: Size = (np.inf, np.inf, np.inf, np.inf, np.inf)

Key = tuple[int, int, str, str]


def key_of(finding: Finding) -> Key:
    """Each time that a lasting level is news, it is another thing to judge."""
    stage = f"{finding.topic} {finding.news}" if has_lasted(finding) else finding.topic
    return finding.time_ns, finding.series, finding.watcher, stage


class Ruling(Struct, frozen=True):
    """For how long a condition is held back."""

    limits: list[Size]
    """The condition is held back while it stays within one of these sizes."""
    guards: list[float]
    """It must also not resemble a real alert that had one of these reaches."""
    until_ns: int = LATEST

    def holds(self, sizes: Floats, spread: float) -> Flags:
        held = np.zeros(len(sizes), np.bool_)
        for limit in self.limits:
            held |= (sizes <= limit).all(axis=1)
        reach = sizes[:, [ABOVE, BELOW]].max(axis=1, initial=spread)
        for guard in self.guards:
            held &= ~resembles(reach, guard)
        return held


class VerdictMemory:
    def __init__(self, series: SeriesIndex, known: Known) -> None:
        self._series = series
        self._known = known
        self._looks = Notes(dict[Key, Appearance], {})
        self._verdicts = Notes(dict[Key, bool], {})
        self._learned: Knowledge | None = None
        self.memory: dict[str, Memory] = {"looks": self._looks, "verdicts": self._verdicts}

    def has_alerted(self, finding: Finding) -> bool:
        return key_of(finding) in self._looks.value

    def verdict_on(self, finding: Finding) -> bool | None:
        return self._verdicts.value.get(key_of(finding))

    def note(self, finding: Finding, size: Size, ended_ns: int | None = None) -> None:
        """Keep an alert's look, for a verdict that may come later."""
        key, looks = key_of(finding), self._looks.value
        looks[key] = Appearance.of(finding, size, ended_ns)
        if len(looks) - len(self._verdicts.value) > KEPT + KEPT // 8:
            for old in sorted(looks.keys() - self._verdicts.value.keys())[:-KEPT]:
                self._forget(old)

    def judge(self, finding: Finding, real: bool | None) -> None:
        key, verdicts = key_of(finding), self._verdicts.value
        self._learned = None
        if real is None:
            verdicts.pop(key, None)
            return
        if key not in self._looks.value:  # It is forgotten, so its first reading has to stand for it.
            deviation, strength = Appearance.of(finding).deviation, finding.evidence.get("strength", 1.0)
            size = max(deviation, 0), max(-deviation, 0), strength, abs(deviation), strength
            self._looks.value[key] = Appearance.of(finding, size)
        if key not in verdicts and len(verdicts) >= KEPT:
            self._forget(min(verdicts))
        verdicts[key] = real

    def rule_on(self, finding: Finding) -> Ruling | None:
        """Return a ruling, or None to alert at once. Verdicts on the same series come before others."""
        look, own, lent = Appearance.of(finding), [], []
        for other, real, is_own in self._precedents(finding):
            # To dismiss a blip says nothing about a thaw, however far the blip went on to grow.
            if other.family == look.family and (real or other.lasted or not look.lasted):
                if is_own:
                    own.append((other, real))
                elif not real:
                    lent.append(other)
        if look.spell_s is not None:
            return _rule_on_spell(look, own)
        if finding.index < 0:
            return None  # No reading showed it, so there may be none to show that it has grown.
        # A series that has since had real trouble gets the benefit of the doubt: a large false alarm then no
        # longer stands for all smaller events.
        trouble_ns = max((other.time_ns for other, real in own if real), default=EARLIEST)
        limits = [
            other.limit()
            for other, real in own
            if not real
            and (other.time_ns > trouble_ns or abs(other.deviation) <= SMALLER * abs(look.deviation))
        ]
        if lent and self.knowledge.doubts(look):
            limits += [other.limit_for(look) for other in lent]
        return Ruling([tuple(limit.tolist()) for limit in limits], _guards(own)) if limits else None

    @property
    def knowledge(self) -> Knowledge:
        if self._learned is None:
            verdicts = [(verdict.look, verdict.real) for verdict in self.export()]
            self._learned = Knowledge.learn(verdicts[-LEARNED_FROM:])
        return self._learned

    def export(self) -> tuple[KnownVerdict, ...]:
        """Return the known verdicts, then those given here in order of time."""
        return self._known.verdicts + tuple(
            KnownVerdict(
                self._series[key[1]].device, self._series[key[1]].metric, real, self._looks.value[key]
            )
            for key, real in sorted(self._verdicts.value.items())
        )

    def _precedents(self, finding: Finding) -> Iterator[tuple[Appearance, bool, bool]]:
        """Yield each judged look, whether it was real, and whether it is about the finding's series."""
        for verdict in self._known.verdicts:
            yield verdict.look, verdict.real, verdict.fits(self._series[finding.series])
        for key, real in self._verdicts.value.items():
            look, is_own = self._looks.value[key], key[1] == finding.series
            # Only earlier ones, so that a replay of the history goes as it went. Another series' condition
            # must be over, or its size would depend on where the batch was cut.
            if (look.time_ns < finding.time_ns) if is_own else (look.ended_ns is not None):
                yield look, real, is_own

    def _forget(self, key: Key) -> None:
        del self._looks.value[key]
        self._verdicts.value.pop(key, None)


def _rule_on_spell(look: Appearance, verdicts: list[tuple[Appearance, bool]]) -> Ruling | None:
    """A spell is measured by the clock, since a switch may send nothing while it lasts."""
    alike = [(patience_s, real) for other, real in verdicts if (patience_s := other.patience_s(look)) >= 0]
    if 2 * sum(real for _, real in alike) >= len(alike):
        return None
    patience_ns = round(SECOND * max(patience_s for patience_s, real in alike if not real))
    return Ruling([_ANY_SIZE], [], min(look.time_ns + patience_ns, LATEST))


def _guards(verdicts: list[tuple[Appearance, bool]]) -> list[float]:
    """Return the reach of each real alert, unless most of those like it were called false."""
    reaches = np.array([look.reach for look, _ in verdicts])
    real = np.array([answer for _, answer in verdicts], np.bool_)
    return [reach for reach in reaches[real].tolist() if real[resembles(reaches, reach)].mean() >= 0.5]
