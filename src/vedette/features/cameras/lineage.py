"""Has a scene's labels, models and series follow when it, its camera or one of its states is renamed."""

from collections.abc import Iterable, Sequence

import msgspec
from msgspec import Struct, structs

from vedette.core.series import Series
from vedette.detect.rules.matching import Matcher
from vedette.engine.services import Services
from vedette.features.cameras.scene_models import SceneKey, SceneModels
from vedette.features.cameras.settings import SceneSettings
from vedette.features.renames import paired, rename_series
from vedette.store import catalog
from vedette.store.notes import load_json_note, save_note

NOTE = "scenes"


class _Known(Struct, frozen=True):
    camera: str
    name: str
    view: str
    region: tuple[float, float, float, float]
    states: tuple[str, ...]
    earlier: tuple[tuple[str, str], ...] = ()
    """Each name that a state has had, with its present one."""

    @classmethod
    def of(cls, scene: SceneSettings) -> "_Known":
        return cls(scene.camera, scene.name, scene.view, scene.region, scene.states)

    @property
    def scene(self) -> SceneSettings:
        return SceneSettings(camera=self.camera, name=self.name, states=self.states)


class Lineage:
    """One thread at a time calls `follow`. Each move can be repeated, so one that a kill cuts short is."""

    def __init__(self, services: Services, models: SceneModels) -> None:
        self._services, self._store, self._models = services, services.store, models
        known = load_json_note(self._store.database, NOTE, list[_Known])
        self._known: dict[SceneKey, _Known] = {(one.camera, one.name): one for one in known}

    def follow(self, scenes: Iterable[SceneSettings]) -> None:
        news, routes = list(map(_Known.of, scenes)), self._store.series.routes

        def is_same_camera(old: _Known, new: _Known) -> bool:
            return routes.get(old.camera, old.camera) == routes.get(new.camera, new.camera)

        def is_alike(old: _Known, new: _Known) -> bool:
            return (old.view, old.region, set(old.states)) == (new.view, new.region, set(new.states))

        forerunners = paired(
            self._known.values(),
            news,
            lambda old, new: (old.camera, old.name) == (new.camera, new.name),
            lambda old, new: is_same_camera(old, new) and old.name == new.name,
            lambda old, new: is_same_camera(old, new) and is_alike(old, new),
            lambda old, new: old.name == new.name and is_alike(old, new),
        )
        known = {(new.camera, new.name): self._carry(forerunners.get(new), new) for new in news}
        if known != self._known:
            save_note(self._store.database, NOTE, msgspec.json.encode(list(known.values())))
            self._known = known

    def as_tested(self, scene: SceneSettings, state: str) -> str:
        """Return an earlier name of a state while the rules know it only by that."""
        known = self._known.get(scene.key)
        if not (earlier := [was for was, now in (known.earlier if known else ()) if now == state]):
            return state
        index, series = self._store.series, Series(scene.camera, scene.name)
        rules = Matcher(self._services.settings.detect).of(
            series if (id_ := index.find(series)) is None else index[id_]
        )
        tested = {str(one.state).casefold() for rule in rules for one in rule.conditions}
        return next((name for name in (state, *earlier) if name.casefold() in tested), state)

    def _carry(self, old: _Known | None, new: _Known) -> _Known:
        states = _renamed(old.states, new.states) if old else {}
        for metric in set(new.scene.metrics).difference(old.scene.metrics if old else ()):
            self._services.identity.free(new.camera, metric)  # It may be another's earlier name.
        if old is None:
            return new
        if states or old.scene.key != new.scene.key:
            self._store.media.keep_instead(old.scene.kept_for, new.scene.kept_for, states)
            self._models.rename(old.scene.key, new.scene.key, states)
            before = {now: was for was, now in states.items()}
            former = structs.replace(old.scene, states=tuple(before.get(one, one) for one in new.states))
            for old_metric, metric in zip(former.metrics, new.scene.metrics, strict=True):
                rename_series(self._services, Series(new.camera, old_metric), Series(new.camera, metric))
            device = self._store.series.routes.get(new.camera, new.camera)
            catalog.rename_state(self._store.database, device, old.name, new.name)
        earlier = {was: states.get(now, now) for was, now in old.earlier} | states
        kept = tuple(
            (was, now) for was, now in earlier.items() if now in new.states and was not in new.states
        )
        return structs.replace(new, earlier=kept)


def _renamed(old: Sequence[str], new: Sequence[str]) -> dict[str, str]:
    """Pair the states that went with those that came, in order, if there are as many of each."""
    gone, come = [one for one in old if one not in new], [one for one in new if one not in old]
    return dict(zip(gone, come, strict=True)) if len(gone) == len(come) else {}
