"""Runs trained models on devices' readings as they come."""

from collections.abc import Iterable, Iterator, Sequence
from zlib import crc32

import numpy as np
from msgspec import structs

from vedette.core.arrays import Floats, Ids
from vedette.core.batch import Batch
from vedette.core.findings import Finding
from vedette.core.memory import Notes, Rows
from vedette.core.patterns import fits
from vedette.core.records import AnyEvent, Configured, Readings
from vedette.core.series_index import SeriesIndex
from vedette.core.watcher import Trace, Watcher
from vedette.core.words import duration, quantity
from vedette.learn.live import frames
from vedette.learn.live.nodes import ModelInput, Nodes
from vedette.learn.live.settings import ModelSettings

CLASSIFIED, BLIND = "classified", "blind"
_PREFIX = "model "
_SHOWN = 6
_CELLS_AT_ONCE = 2**20


class _Attached:
    """Runs one model on its devices. Alerts hang on a device's oldest input, its anchor."""

    def __init__(self, series: SeriesIndex, settings: ModelSettings) -> None:
        self._series, self._settings, self._model = series, settings, settings.decode()
        features, classes = self._model.features, self._model.classes
        inputs = [
            ModelInput.called(settings.metrics.get(each.name, each.name), each.unit) for each in features
        ]
        self._nodes = Nodes(series, inputs, lambda device: fits(device, settings.device))
        alerting = settings.alert or self._model.alarming
        # By name, so that a class is still itself in a model that was trained again.
        self._codes = np.array(
            [1 + crc32(name.encode()) if name in alerting else frames.CALM for name in classes]
        )
        self.state = Rows(frames.STATE, **frames.INITIAL)

    def anchors(self) -> Ids:
        self._nodes.refresh()
        return _oldest(self._nodes.inputs)

    def observe(self, batch: Batch) -> Iterator[Finding]:
        step = _CELLS_AT_ONCE // len(self._model.features)
        for start in range(0, len(batch), step):
            yield from self._observe(batch[start : start + step], start)

    def _observe(self, batch: Batch, offset: int) -> Iterator[Finding]:
        places, nodes, own = self._nodes.select(batch)
        if not len(own):
            return
        inputs, max_age_ns = self._nodes.inputs, self._settings.max_age.ns
        state = self.state.edit(self._nodes.series_of(nodes))
        rows, causes = np.empty((len(own), inputs.shape[1])), np.empty(len(own), np.int64)
        count = frames.join(
            state, inputs, nodes, own.series, own.times_ns, own.values, max_age_ns, rows, causes
        )
        if not count:
            return
        rows, causes = rows[:count], causes[:count]
        anchors, times_ns = _oldest(inputs[nodes[causes]]), own.times_ns[causes]
        complete, classes = np.isnan(rows).sum(axis=1) == 0, self._model.classify(rows)
        codes, lasting_ns = self._codes[classes], self._settings.for_.ns
        class_changed, sight_changed = np.zeros((2, count), np.bool_)
        frames.settle(
            state, anchors, times_ns, codes, complete, lasting_ns, max_age_ns, class_changed, sight_changed
        )

        name = self._settings.name
        for row in np.flatnonzero(class_changed | sight_changed):
            index = offset + int(places[causes[row]])
            ended = Finding(
                _PREFIX + name, int(anchors[row]), CLASSIFIED, "ended", int(times_ns[row]), index, rule=name
            )
            if sight_changed[row]:
                sight = structs.replace(ended, kind=BLIND)
                yield sight if complete[row] else self._blind(sight, rows[row])
            if class_changed[row]:
                yield ended
                if codes[row] != frames.CALM:
                    yield self._classified(ended, rows[row])

    def _classified(self, at: Finding, row: Floats) -> Finding:
        model, (classes, confidences) = self._model, self._model.predict(row[None])
        label, confidence = model.classes[classes[0]], float(confidences[0])
        values = [
            f"{each.name} {quantity(value, '')}" for each, value in zip(model.features, row, strict=True)
        ]
        summary = (
            f'{self._device(at)}: {model.label} is "{label}" ({confidence:.0%} sure), '
            f"going by {', '.join(values[:_SHOWN])}{' and more' * (len(values) > _SHOWN)}."
        )
        evidence = {"confidence": round(confidence, 4)}
        return structs.replace(
            at,
            change="began",
            summary=summary,
            evidence=evidence,
            severity=self._settings.severity,
            label=label,
        )

    def _blind(self, at: Finding, row: Floats) -> Finding:
        lacking = [
            f'"{each.name}"' for each, value in zip(self._model.features, row, strict=True) if np.isnan(value)
        ]
        summary = (
            f"The model can't judge {self._device(at)}: it has had no value for {', '.join(lacking)} "
            f"in over {duration(self._settings.max_age.ns)}."
        )
        return structs.replace(at, change="began", summary=summary)

    def _device(self, finding: Finding) -> str:
        series = self._series[finding.series]
        return series.device_title or series.device


def _oldest(inputs: Ids) -> Ids:
    oldest: Ids = np.where(inputs < 0, np.iinfo(np.int32).max, inputs).min(axis=1)
    return oldest


class Models(Watcher):
    name = "models"
    relearns = False

    def __init__(self, series: SeriesIndex, settings: Sequence[ModelSettings]) -> None:
        self._attached = {entry.name: _Attached(series, entry) for entry in settings}
        self._open = Notes(list[tuple[str, int, str]], [])
        """Each open alert is noted as its model's name, its series and its kind."""
        self.memory = {"open": self._open} | {
            f"of {name}": each.state for name, each in self._attached.items()
        }

    def observe(self, readings: Readings, trace: Trace) -> list[Finding]:
        return self._noted(
            found for each in self._attached.values() for found in each.observe(readings.batch)
        )

    def handle(self, event: AnyEvent) -> list[Finding]:
        """End the alerts of a model that was taken off its device."""
        if not isinstance(event, Configured):
            return []
        over = []
        for name, series, kind in self._open.value:
            attached = self._attached.get(name)
            if attached is None or series not in attached.anchors():
                why = f'The model "{name}" was taken off the device.'
                over.append(
                    Finding(_PREFIX + name, series, kind, "withdrawn", event.at_ns, summary=why, rule=name)
                )
                if attached:
                    attached.state.reset(np.array([series], np.int32))
        return self._noted(over)

    def take_over(self, findings: Iterable[Finding]) -> None:
        for finding in self._noted(each for each in findings if each.watcher == _PREFIX + each.rule):
            if attached := self._attached.get(finding.rule):
                node = attached.state.edit(np.array([finding.series], np.int32))[finding.series]
                if finding.kind == BLIND:
                    node["blind"] = True
                else:
                    node["settled"] = node["code"] = -1  # Some trouble. Whatever lasts next replaces it.

    def _noted(self, findings: Iterable[Finding]) -> list[Finding]:
        """Note which alerts are open, and return the findings without endings of what had not begun."""
        changes = []
        for finding in findings:
            key = finding.rule, finding.series, finding.kind
            if finding.change == "began":
                self._open.value.append(key)
            elif key in self._open.value:
                self._open.value.remove(key)
            else:
                continue
            changes.append(finding)
        return changes
