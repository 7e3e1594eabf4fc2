"""The fire watch: a danger class from temperature and humidity, and a fire once two signs agree.

The chain from nodes to a located alarm follows Sathik, Mohamed and Balasubramanian (2010). It takes the
danger class from a published index instead of a trained model, so that it needs no examples of fire.
"""

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from vedette.core.findings import Finding, Severity
from vedette.core.memory import Notes, Rows
from vedette.core.patterns import ByDevice, merged
from vedette.core.records import AnyEvent, Configured, Readings, Retired
from vedette.core.series_index import SeriesIndex
from vedette.core.times import MINUTE
from vedette.core.units import Display, conversion
from vedette.core.watcher import Trace, Watcher
from vedette.core.words import quantity
from vedette.features.fire import signs
from vedette.features.fire.settings import FireSettings, Whereabouts
from vedette.features.fire.signs import DANGER, DRY, HOT, MONOXIDE, RISING, SMOKE, TEMPERATURE
from vedette.learn.live.nodes import ModelInput, Nodes

_NOT_THE_AIR = r"(?!.*(cpu|chip|core|device|internal|soil|water|target|dew|absolute))"
_INPUTS = [
    ModelInput(re.compile(rf"(?i){_NOT_THE_AIR}(.*[ ._-])?({name})( ?[(\[].*)?").fullmatch, unit)
    for name, unit in [
        ("temp(erature)?(.?c)?", "°C"),
        ("hum(idity)?|rh", "%"),
        ("smoke(.?(alarm|detected))?", ""),
        ("co(.?ppm)?|carbon.?monoxide", "ppm"),
    ]
]
_STRONG = HOT | RISING | SMOKE | MONOXIDE
"""A fire needs one of these. Dry air can only confirm it, since by itself it is weather."""
_SIGNS_HOLD = 15 * MINUTE


class _Kind(NamedTuple):
    name: str
    severity: Severity
    signs: int
    """An alert of this kind ends when its node shows none of these."""


FIRE = _Kind("fire", "critical", _STRONG)
LONE_SIGN = _Kind("sign of fire", "warning", HOT | SMOKE | MONOXIDE)
FIRE_DANGER = _Kind("fire danger", "minor", DANGER)


class _Witness(NamedTuple):
    """A node with a strong sign."""

    node: int
    device: str
    series: int
    """The series that shows the sign."""
    signs: int


class FireWatch(Watcher):
    name = "fire"
    relearns = False

    def __init__(
        self, series: SeriesIndex, settings: Sequence[FireSettings], whereabouts: Sequence[Whereabouts]
    ) -> None:
        entries, spots = ByDevice(settings), ByDevice(whereabouts)
        self._series, self._is_on = series, bool(settings)
        self._entries_of, self._spots_of = cache(entries.of), cache(spots.of)
        self._nodes = Nodes(series, _INPUTS, lambda device: bool(entries.of(device)))
        self._limits, self._limits_of = np.zeros(0, signs.LIMITS), self._nodes.inputs
        self._state = Rows(signs.STATE, **signs.INITIAL)
        self._open = Notes(dict[tuple[str, str], int], {})
        """The series of each open alert, by its device and kind."""
        self.memory = {"signs": self._state, "open": self._open}

    def observe(self, readings: Readings, trace: Trace) -> list[Finding]:
        if not self._is_on:
            return []
        places, nodes, own = self._nodes.select(readings.batch)
        if not len(own):
            return []
        self._refresh_limits()
        state, at = self._state.edit(self._nodes.series_of(nodes)), -1
        findings: list[Finding] = []
        arguments = state, self._nodes.inputs, self._limits, nodes, own.series, own.times_ns, own.values
        while (at := signs.next_change(*arguments, at + 1)) < len(own):
            findings += self._judge(int(nodes[at]), int(own.times_ns[at]), int(places[at]))
        return findings

    def is_urgent(self, readings: Readings) -> bool:
        index, ids = self._series, readings.batch.series.tolist() if self._is_on else ()
        return any(self._entries_of(one.device) for id_ in set(ids) for one in index[id_].guises())

    def _settings(self, device: str) -> FireSettings:
        """A node may have been chosen under any name of any of its series."""
        index = self._series
        guises = (one.device for id_ in index.of_device(device) for one in index[id_].guises())
        return next(entries[-1] for name in (device, *guises) if (entries := self._entries_of(name)))

    def _where(self, device: str) -> Whereabouts:
        own, *others = self._series.names(device)
        spots = [spot for name in (*others, own) for spot in self._spots_of(name)]
        return merged(Whereabouts(device), spots)

    def handle(self, event: AnyEvent) -> list[Finding]:
        """An alert ends when its device is no longer watched for fire."""
        if isinstance(event, Retired):
            self._forget(event.series)
        if not isinstance(event, Configured) or not self._open.value:
            return []
        self._nodes.refresh()
        over = [key for key in self._open.value if key[0] not in self._nodes.numbers]
        why = "The device is no longer watched for fire."
        return [
            Finding(self.name, self._open.value.pop(key), key[1], "withdrawn", event.at_ns, summary=why)
            for key in over
        ]

    def take_over(self, findings: Iterable[Finding]) -> None:
        for finding in findings:
            if finding.watcher == self.name:
                self._open.value[self._series[finding.series].device, finding.kind] = finding.series
                # As if the sign still held, so that the next reading without it is a change.
                self._state.edit(np.array([finding.series], np.int32))["signs"][finding.series] = HOT

    def _forget(self, series: Sequence[int]) -> None:
        """Their alerts are withdrawn, so a sign that still shows at their node has to raise one anew."""
        self._open.value = {key: id_ for key, id_ in self._open.value.items() if id_ not in series}
        self._state.reset(np.array(series, np.int32))

    def _refresh_limits(self) -> None:
        if self._limits_of is not self._nodes.inputs:
            limits = [
                (signs.DANGER_CLASSES.get(each.danger, -math.inf), each.hot, each.smoke_above)
                for each in map(self._settings, self._nodes.numbers)
            ]
            self._limits, self._limits_of = np.array(limits, signs.LIMITS), self._nodes.inputs

    def _judge(self, node: int, now_ns: int, index: int) -> Iterator[Finding]:
        """Yield the findings that follow from a sign having come or gone at this node."""
        ids = self._nodes.inputs[node][self._nodes.inputs[node] >= 0]
        device, open_ = self._series[ids[0]].device, self._open.value
        shown = self._state.array["signs"][ids]
        held = int(np.bitwise_or.reduce(shown))

        def begin(kind: _Kind, series: int, summary: str, evidence: dict[str, float]) -> Finding:
            open_[self._series[series].device, kind.name] = series
            title = kind.name.capitalize()
            return Finding(
                self.name, series, kind.name, "began", now_ns, index, summary, evidence, kind.severity, title
            )

        for kind in (FIRE, LONE_SIGN, FIRE_DANGER):
            if (device, kind.name) in open_ and not held & kind.signs:
                yield Finding(self.name, open_.pop((device, kind.name)), kind.name, "ended", now_ns, index)

        witnesses = self._witnesses(now_ns) if held & _STRONG else []
        for one in witnesses:
            if (one.device, FIRE.name) not in open_ and (
                one.node == node or self._are_near(one.device, device)
            ):
                near = [each for each in witnesses if each != one and self._are_near(one.device, each.device)]
                if _is_confirmed(one, near):
                    yield begin(FIRE, one.series, *self._describe([one, *near]))

        if held & LONE_SIGN.signs and not {(device, FIRE.name), (device, LONE_SIGN.name)} & open_.keys():
            lone = _Witness(node, device, int(ids[(shown & LONE_SIGN.signs).argmax()]), held)
            yield begin(
                LONE_SIGN, lone.series, f"{self._testimony(lone)}. Nothing confirms a fire so far.", {}
            )

        if held & DANGER and (device, FIRE_DANGER.name) not in open_:
            summary = (
                f"The fire danger at {self._title(ids[TEMPERATURE])} has reached the class "
                f'"{self._settings(device).danger}": dry air at {self._temperature(node)}. This is no fire.'
            )
            yield begin(FIRE_DANGER, int(ids[TEMPERATURE]), summary, {})

    def _witnesses(self, now_ns: int) -> list[_Witness]:
        state, inputs = self._state.array, self._nodes.inputs
        heard = (inputs >= 0) & (inputs < len(state))
        ids = np.where(heard, inputs, 0)
        shown = state["signs"][ids] * heard
        # A smoke alarm reports only when it changes.
        shown[(state["time_ns"][ids] < now_ns - _SIGNS_HOLD) & (shown != SMOKE)] = 0
        witnesses = []
        for node in np.flatnonzero((shown & _STRONG).any(axis=1)).tolist():
            series = int(ids[node, ((shown[node] & _STRONG) > 0).argmax()])
            held = int(np.bitwise_or.reduce(shown[node]))
            witnesses.append(_Witness(node, self._series[series].device, series, held))
        return witnesses

    def _are_near(self, device: str, other: str) -> bool:
        return are_near(self._where(device), self._where(other), self._settings(device).reach)

    def _describe(self, witnesses: Sequence[_Witness]) -> tuple[str, dict[str, float]]:
        place = self._where(witnesses[0].device).place
        told = "; ".join(map(self._testimony, witnesses[:4]))
        summary = f"Fire{f' in {place}' if place else ''}: {told}."
        placed = [(at, each) for each in witnesses if (at := self._where(each.device).position)]
        if not placed:
            return summary, {}
        weights = [self._weight(each) for _, each in placed]
        x, y = np.average([at for at, _ in placed], axis=0, weights=weights).round(3).tolist()
        return f"{summary} {on_the_plan(x, y)}", {"x": x, "y": y}

    def _weight(self, witness: _Witness) -> float:
        """The more signs a node shows and the more it has warmed, the closer the fire."""
        heat = self._state.array[self._nodes.inputs[witness.node, TEMPERATURE]]
        warmed = heat["value"] - heat["floor"] if witness.signs & RISING else 0.0
        return (witness.signs & _STRONG).bit_count() + float(warmed) / 5

    def _testimony(self, witness: _Witness) -> str:
        said = []
        if witness.signs & (HOT | RISING | DRY):
            how = ", rising fast" * bool(witness.signs & RISING) + ", in dry air" * bool(witness.signs & DRY)
            said.append(f"is at {self._temperature(witness.node)}{how}")
        said += ["reports smoke"] * bool(witness.signs & SMOKE)
        said += ["reports carbon monoxide"] * bool(witness.signs & MONOXIDE)
        return f"{self._title(witness.series)} {' and '.join(said)}"

    def _temperature(self, node: int) -> str:
        series = self._nodes.inputs[node, TEMPERATURE]
        unit = self._series[series].display.unit or "°C"
        convert = conversion("°C", unit)
        return quantity(
            float(self._state.array["value"][series]), Display(unit, convert) if convert else "°C"
        )

    def _title(self, series: int) -> str:
        return self._series[series].device_title or self._series[series].device


def are_near(here: Whereabouts, there: Whereabouts, reach: float) -> bool:
    if here.place != there.place:
        return False
    if here.position and there.position:
        return math.dist(here.position, there.position) <= reach
    return here.place is not None


def on_the_plan(x: float, y: float) -> str:
    return f"It is about {x:.0%} across and {y:.0%} down the plan."


def _is_confirmed(witness: _Witness, neighbours: Sequence[_Witness]) -> bool:
    """Heat and dry air are one sign, since heat dries it. Exhaust gives several nodes carbon monoxide."""
    own = bool(witness.signs & (HOT | DRY)) + (witness.signs & (RISING | SMOKE | MONOXIDE)).bit_count()
    return own >= 2 or any((witness.signs | each.signs) & _STRONG != MONOXIDE for each in neighbours)
