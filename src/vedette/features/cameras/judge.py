"""Turns a stored photo into readings, states and alerts."""

import logging
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple

from vedette.core import words
from vedette.core.alert import Alert
from vedette.core.batch import Batch, Parsed, State
from vedette.core.errors import LimitError, NotFoundError, VedetteError
from vedette.core.findings import Finding
from vedette.core.incident import Act
from vedette.core.series import Series
from vedette.core.times import EARLIEST, MICROSECOND, MINUTE
from vedette.engine.services import Services
from vedette.features.cameras.evidence.album import ADDED, origin
from vedette.features.cameras.gauges.recorder import Recorder
from vedette.features.cameras.gauges.service import Gauges
from vedette.features.cameras.lineage import Lineage
from vedette.features.cameras.scenes import Scenes
from vedette.features.cameras.settings import SceneSettings
from vedette.features.cameras.standing import SceneStanding
from vedette.features.cameras.views import is_of_a_view, view_series
from vedette.formats.clocks.corrections import MAX_AHEAD
from vedette.store.blocks import INCIDENT, Block, Search
from vedette.vision.glance import Glances
from vedette.vision.pictures import WHOLE, Picture, Region, encode_jpeg, read_picture, shrink
from vedette.vision.sighting import CHANGED, NORMAL, UNKNOWN, Sighting, draw_heat

log = logging.getLogger(__name__)

WATCHER = "scenes"
OFTEN = 5 * MINUTE
"""A camera that has sent a photo within this long can be expected to send another."""
BROKEN = "beyond its model, which can't be learned or run"


class Judged(NamedTuple):
    """A judged photo. It is also published, in the judge's thread, so handlers must be quick."""

    photo: Block
    sightings: dict[str, Sighting]
    """What the photo shows of each scene that has a model and is within its hours."""
    unsettled: bool = False
    """It shows something new, which another photo has to confirm."""


@dataclass
class _View:
    newest_ns: int
    glances: Glances = field(default_factory=Glances)
    standings: dict[SceneSettings, SceneStanding] = field(default_factory=dict)


@dataclass
class _Result:
    readings: dict[Series, float]
    states: dict[str, str] = field(default_factory=dict)
    findings: list[Finding] = field(default_factory=list)


class Judge:
    """For one thread, but for what takes an alert. If its memory is lost, a change is confirmed anew."""

    def __init__(self, services: Services, scenes: Scenes, lineage: Lineage, gauges: Gauges) -> None:
        self._services, self._scenes, self._lineage = services, scenes, lineage
        self._store, self._alerts = services.store, services.alerts
        self._gauges, self._recorder = gauges, Recorder(services, gauges)
        self._views: dict[tuple[str, str], _View] = {}
        self._faults: dict[SceneSettings, str] = {}

    def judge(self, photo: Block, polled: bool | None) -> Judged:
        """Judge a photo; a repeat is harmless. `polled` says if another can be counted on, if known."""
        picture = read_picture(self._store.media.read(photo))
        view = self._view(photo)
        newest_ns = view.newest_ns
        # A newest photo from the future shows only that a clock has been set back since.
        if is_late := photo.time_ns < newest_ns <= photo.stored_ns + MAX_AHEAD:
            view = _View(EARLIEST)  # It goes into the history, and says nothing about how things stand.
        if polled is None:
            polled = not photo.view and 0 < photo.time_ns - newest_ns <= OFTEN
        steady = polled and not is_late
        measures = view.glances.measure(picture, steady)
        result = _Result(
            {view_series(photo.device, photo.view, name): value for name, value in measures.items()}
        )
        sightings = {}
        for scene in self._scenes.of_view(photo.device, photo.view):
            if scene.during and not scene.during.covers(photo.time_ns, self._services.zone):
                view.standings.pop(scene, None)
            elif seen := self._see(scene, picture):
                sightings[scene.name] = sighting = seen[0]
                standing = view.standings.setdefault(scene, SceneStanding(scene.labels[0]))
                confirm = 1 if is_late else scene.confirm or (2 if steady else 1)
                if standing.take(sighting.label, photo.time_ns, confirm):
                    _add_state(result, scene, sighting, self._lineage.as_tested(scene, sighting.label))
                    if not (scene.states or is_late):
                        result.findings.append(self._change(scene, photo, picture, *seen))
                result.readings[scene.series("visible")] = float(sighting.label != UNKNOWN)
                if sighting.label != UNKNOWN and sighting.score is not None:
                    result.readings[scene.series("change")] = round(sighting.score, 3)
                if not is_late:
                    result.findings += self._visibility(scene, photo.time_ns, sighting, standing)
        measured = self._recorder.record(photo, picture, is_late)
        # The readings are one record, so if a view's series has this time, all of them are journaled.
        self._publish(photo, result, journaled=photo.time_ns == newest_ns)
        view.newest_ns = photo.time_ns
        facts: dict[str, object] = {
            "state": ", ".join(f"{name} {seen.label}" for name, seen in sightings.items()) or None,
            "scenes": {name: _facts(seen) for name, seen in sightings.items()},
        }
        if measured:
            facts["gauges"] = {
                name: {"value": one.value, "reason": one.reason} for name, one in measured.items()
            }
        unsettled = any(one.challenger and not one.unknown_since_ns for one in view.standings.values())
        return Judged(self._store.media.describe(photo.id, facts), sightings, unsettled)

    def attach(self, alert: Alert) -> Iterator[Act]:
        """Give an alert on a camera's series the photo behind it. Called before its messages are stored."""
        source, time_ns = alert.source, alert.finding.latest_ns
        gauge = self._gauges.of_series(source)
        scene = None if gauge else _scene_of(source, self._scenes)
        if not ((owner := gauge or scene) or is_of_a_view(self._store.series, source)):
            return
        media, view = self._store.media, owner.view if owner else dict(source.tags).get("view", "")
        photos = media.search(Search("photo", source.device, view=view, end_ns=time_ns + 1), limit=30)
        if scene and source.metric != scene.series("visible").metric:
            # A rule's timer may run out while the view is blocked.
            photos.sort(
                key=lambda one: one.facts.get("scenes", {}).get(scene.name, {}).get("label") == UNKNOWN
            )
        shown = photos[:1]
        if scene and alert.kind == CHANGED:
            then = time_ns + MICROSECOND, time_ns + MICROSECOND + 1
            shown += media.search(Search("photo", source.device, None, _heat_view(scene), *then), limit=1)
        for photo in shown:
            with suppress(NotFoundError):  # It has just passed its retention.
                if media.keep(photo.id, f"{INCIDENT}{alert.incident}"):
                    yield Act(max(photo.stored_ns, time_ns), "", ADDED, origin(photo), alert.incident)

    def take_verdict(self, alert: Alert, real: bool | None, who: str) -> None:
        """A verdict on a change labels its photo, so that the same false alarm doesn't come twice."""
        scene, time_ns = _scene_of(alert.source, self._scenes), alert.finding.time_ns
        if scene and alert.kind == CHANGED and not (scene.model or scene.states):
            then = Search("photo", scene.camera, None, scene.view, time_ns, time_ns + 1)
            if photos := [photo.id for photo in self._store.media.search(then)]:
                with suppress(LimitError):  # The verdict itself still counts.
                    self._scenes.label(scene, photos, {True: CHANGED, False: NORMAL, None: None}[real], who)

    def follow_settings(self, now_ns: int) -> None:
        """End the alerts of scenes that are no longer in the settings, and have the gauges follow too."""
        scenes = self._scenes.all.values()
        find, why = self._store.series.find, "The settings no longer watch this scene for it."
        wanted = {find(scene.series("visible")) for scene in scenes}
        wanted |= {find(scene.series("change")) for scene in scenes if not scene.states}
        self._alerts.reconcile(WATCHER, [], lambda id_, _: id_ not in wanted, now_ns, why)
        self._recorder.follow_settings(now_ns)

    def _view(self, photo: Block) -> _View:
        if (view := self._views.get((photo.device, photo.view))) is None:
            id_ = self._store.series.find(view_series(photo.device, photo.view))
            _, totals = self._store.history.counted()
            known = id_ is not None and id_ < len(totals) and totals["count"][id_]
            view = _View(int(totals["last_ns"][id_]) if known else EARLIEST)
        view.standings = {
            one: it for one, it in view.standings.items() if self._scenes.all.get(one.key) == one
        }
        return self._views.setdefault((photo.device, photo.view), view)

    def _see(self, scene: SceneSettings, picture: Picture) -> tuple[Sighting, Region] | None:
        try:
            model = self._scenes.model(scene)
            if model is None and (trouble := self._scenes.troubles.get(scene.key)):
                raise VedetteError(trouble)
            return None if model is None else (model.judge(picture), model.region)
        except Exception as error:
            if self._faults.get(scene) != str(error):
                self._faults[scene] = str(error)
                surprise = None if isinstance(error, VedetteError) else error
                log.error('The scene "%s" can\'t be judged. %s', scene.name, error, exc_info=surprise)
            return Sighting(UNKNOWN, 0.0, reason=BROKEN), WHOLE

    def _change(
        self, scene: SceneSettings, photo: Block, picture: Picture, sighting: Sighting, region: Region
    ) -> Finding:
        series = self._add(scene.series("change"))
        if sighting.label == NORMAL:
            return Finding(WATCHER, series, CHANGED, "ended", photo.time_ns)
        if sighting.heat is not None and (series, CHANGED) not in self._alerts.holding(WATCHER):
            drawn = encode_jpeg(draw_heat(shrink(picture, 1280), sighting.heat, region))
            where = photo.place, _heat_view(scene), {"heat map of": photo.id}
            # A moment later than its photo, since a message carries its incident's newest.
            self._store.media.put(
                "photo", photo.device, photo.time_ns + MICROSECOND, drawn, "image/jpeg", *where
            )
        score = sighting.score or 1.0
        summary = (
            f"{self._named(scene, series)} has changed: it differs from its normal photos "
            f"{words.number(score)} times as much as is allowed. The heat map shows where."
        )
        evidence = {"value": score, "low": 0.0, "high": 1.0}
        # With an index, it waits as old news does.
        return Finding(WATCHER, series, CHANGED, "began", photo.time_ns, 0, summary, evidence, scene.severity)

    def _visibility(
        self, scene: SceneSettings, time_ns: int, sighting: Sighting, standing: SceneStanding
    ) -> list[Finding]:
        series = self._add(scene.series("visible"))
        if standing.unknown_since_ns is None:
            return [Finding(WATCHER, series, UNKNOWN, "ended", time_ns)]
        if (for_ns := time_ns - standing.unknown_since_ns) < scene.unknown_for.ns:
            return []
        since = f" for {words.duration(for_ns)}" if for_ns else ""
        summary = f"{self._named(scene, series)} can't be judged{since}: the view is {sighting.reason}."
        return [Finding(WATCHER, series, UNKNOWN, "began", time_ns, 0, summary)]

    def _publish(self, photo: Block, result: _Result, journaled: bool) -> None:
        if not journaled:
            ids = [self._add(series) for series in result.readings]
            batch = Batch.of(ids, [photo.time_ns] * len(ids), list(result.readings.values()))
            states = [State(photo.device, name, photo.time_ns, text) for name, text in result.states.items()]
            self._services.intake.submit(Parsed(batch, states), photo.device).result()
        judged = {(one.series, one.kind) for one in result.findings}
        holding = [one for one in result.findings if not one.is_over]
        self._alerts.reconcile(WATCHER, holding, lambda *one: one in judged, photo.time_ns)

    def _add(self, series: Series) -> int:
        return self._store.series.add(series, by_device_token=True)

    def _named(self, scene: SceneSettings, series: int) -> str:
        return Series(self._store.series[series].device_title or scene.camera, scene.name).label


def _add_state(result: _Result, scene: SceneSettings, sighting: Sighting, text: str) -> None:
    """Add the state as text for rules, and each unusual state as 0 or 1 for what learns rhythms."""
    result.states[scene.name] = text
    result.readings |= {scene.series(f"is {one}"): float(one == sighting.label) for one in scene.states[1:]}


def _heat_view(scene: SceneSettings) -> str:
    return f"{scene.name} heat map"


def _scene_of(series: Series, scenes: Scenes) -> SceneSettings | None:
    fitting = (
        one for one in scenes.of_camera(series.device) if f"{series.metric} ".startswith(f"{one.name} ")
    )
    return max(fitting, key=lambda scene: len(scene.name), default=None)


def _facts(sighting: Sighting) -> dict[str, str | float]:
    given = {name: getattr(sighting, name) for name in ("label", "confidence", "score", "reason")}
    return {
        name: round(one, 3) if isinstance(one, float) else one
        for name, one in given.items()
        if one is not None
    }
