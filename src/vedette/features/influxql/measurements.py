"""The site's series, states and alerts, as InfluxDB's measurements, tags and fields."""

import secrets
import threading
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import chain, groupby
from typing import NamedTuple

import sqlalchemy as sa
from msgspec import Struct, structs

from vedette.core.line_fields import FieldKind, NumberField
from vedette.core.partitions import SiteQuestion
from vedette.core.series import Series, Tags
from vedette.core.times import SECOND
from vedette.core.units import SAME, Conversion, conversion
from vedette.formats.lineprotocol import entities
from vedette.store import catalog, schema
from vedette.store.line_fields import REVISION, number_fields, text_fields
from vedette.store.store import Store

ALERTS = "vedette_alerts"
MOST_ALERTS = 10_000
MOST_TEXTS = 200_000
_STORED_VERSION = f"""
    SELECT count(*) || ' ' || coalesce((SELECT CAST(value AS TEXT) FROM meta WHERE name = '{REVISION}'), '')
    FROM last_states
"""

Point = tuple[int, str | float]


class Changes(Struct, frozen=True, tag=True):
    """Those of a device's state."""

    partition: int
    device: str
    name: str


class Given(Struct, eq=False, tag=True):
    points: list[Point]


Listing = Changes | Given


class Source(NamedTuple):
    """One field under one set of tags."""

    tags: Tags
    field: str
    kind: FieldKind
    origin: int | Listing
    """The site's id of a series of the history, or where else its points are."""
    convert: Conversion = SAME
    is_alias: bool = False
    """Whether these are the names of a series that was merged into the origin."""
    words: tuple[str, ...] = ()
    """The texts that 0 and 1 stand for, if the origin has them as numbers."""
    lost_tags: frozenset[str] = frozenset()
    """The tags that told its lines apart, if several heads wrote to one state."""


class Measurement:
    """A head is a set of tags, and is known by its place in `heads`."""

    def __init__(self, name: str, sources: Sequence[Source]) -> None:
        self.name = name
        # A field that has had numbers and texts counts as one of numbers.
        by_precedence = sorted(
            sources, key=lambda one: ("string", "boolean", "integer", "float").index(one.kind)
        )
        self.kinds = dict(sorted({one.field: one.kind for one in by_precedence}.items()))
        self._sources: dict[Tags, list[Source]] = defaultdict(list)
        for one in sources:
            if (one.kind == "string") == (self.kinds[one.field] == "string"):
                self._sources[one.tags].append(one)
        self.heads = sorted(self._sources)
        self.every_head = frozenset(range(len(self.heads)))
        self.tags = _heads_by_tag(self.heads)
        """The heads by tag and value. Those that lack a tag have it with an empty value."""
        self.blends = [one for one in sources if one.lost_tags]

    def tag_sets(self, heads: Collection[int]) -> set[Tags]:
        """Return the tags of the heads, without the further names of a series that is among them."""
        return {source.tags for _, source in self.sources(heads)}

    def tag_values(self, heads: Collection[int]) -> dict[str, list[tuple[str, str]]]:
        """Return the distinct tags of `tag_sets`, in order and by key."""
        return self._every_tag if len(heads) == len(self.heads) else _by_key(self.tag_sets(heads))

    @cached_property
    def _every_tag(self) -> dict[str, list[tuple[str, str]]]:
        return _by_key(self.tag_sets(self.every_head))

    def sources(self, heads: Iterable[int]) -> list[tuple[int, Source]]:
        """Return the heads' fields. A series that has several names among them is taken once."""
        named = [(head, one) for head in sorted(heads) for one in self._sources[self.heads[head]]]
        named.sort(key=lambda pair: not pair[1].is_alias)
        return list({(one.field, one.origin): (head, one) for head, one in named}.values())


class Described(NamedTuple):
    version: str
    sources: list[tuple[str, Source]] | None
    """Each with the name of its measurement, or None if the asker has this version."""


class WhichSources(SiteQuestion[Described], frozen=True):
    known: frozenset[str]
    """The versions that the asker has."""


class WhichChanges(SiteQuestion[list[Point]], frozen=True):
    device: str
    name: str
    start_ns: int
    end_ns: int


class AlertLine(NamedTuple):
    time_ns: int
    tags: Tags
    fields: dict[str, str | int]


class WhichAlerts(SiteQuestion[list[AlertLine]], frozen=True):
    start_ns: int
    end_ns: int


class Measurements:
    """Any thread may use it."""

    def __init__(self, store: Store) -> None:
        self.store, self._run = store, secrets.token_hex(8)
        self._described: dict[str, list[tuple[str, Source]]] = {}
        """Each partition's sources, by their version."""
        self._built: tuple[list[str], dict[str, Measurement]] = [], {}
        """The partitions' versions, and their measurements."""
        self._lock = threading.Lock()
        store.partitions.on(WhichSources, self._describe)
        store.partitions.on(WhichChanges, self._changes)
        store.partitions.on(WhichAlerts, self._alert_lines)

    @property
    def were_built(self) -> bool:
        return bool(self._built[0])

    def unchanged(self) -> dict[str, Measurement] | None:
        """Return what `current` does, if that needs no work."""
        versions, known = self._built
        return known if versions == [self._version()] else None

    def current(self) -> dict[str, Measurement]:
        """Return all but the alerts, in order of name."""
        with self._lock:
            replies = self.store.partitions.ask(WhichSources(frozenset(self._described))).whole()
            self._described = {
                version: self._described[version] if sources is None else sources
                for version, sources in replies
            }
            if (versions := list(self._described)) != self._built[0]:
                grouped = defaultdict(list)
                for name, source in chain(*self._described.values()):
                    grouped[name].append(source)
                self._built = versions, {name: Measurement(name, grouped[name]) for name in sorted(grouped)}
            return self._built[1]

    def alerts(self, start_ns: int, end_ns: int) -> Measurement:
        """Return the newest alerts of a period, with the fields that Grafana's annotations take."""
        points: dict[tuple[Tags, str], list[Point]] = defaultdict(list)
        lines = chain(*self.store.partitions.ask(WhichAlerts(start_ns, end_ns)).whole())
        for time_ns, tags, fields in sorted(lines, key=lambda line: line.time_ns)[-MOST_ALERTS:]:
            for field, value in fields.items():
                points[tags, field].append((time_ns, value))
        return Measurement(
            ALERTS,
            [
                Source(tags, field, "integer" if field == "timeEnd" else "string", Given(own))
                for (tags, field), own in points.items()
            ],
        )

    def _alert_lines(self, asked: WhichAlerts) -> list[AlertLine]:
        lines = []
        for alert in reversed(self.store.alerts.of_series(None, asked.start_ns, asked.end_ns, MOST_ALERTS)):
            about = {"metric": alert.source.metric, "kind": alert.kind, "severity": alert.severity}
            fields: dict[str, str | int] = {"id": alert.id, "state": alert.state, "text": alert.summary}
            if alert.ended_ns is not None:
                fields["timeEnd"] = alert.ended_ns // (SECOND // 1000)
            lines.append(AlertLine(alert.finding.time_ns, _tags(alert.source, **about), fields))
        return lines

    def _describe(self, asked: WhichSources) -> Described:
        version = self._version()
        return Described(version, None if version in asked.known else list(self._sources()))

    def _version(self) -> str:
        index, stored = self.store.series, self.store.database.read_one(_STORED_VERSION)
        return f"{self._run} {len(index)} {index.revision} {index.fields.revision} {stored}"

    def _sources(self) -> Iterator[tuple[str, Source]]:
        index, database, partitions = self.store.series, self.store.database, self.store.partitions
        with database.read() as connection:
            numbers, texts = number_fields(connection), text_fields(connection)
        states = {(state.device, state.name) for state in catalog.latest_states(database)}
        written: set[int | tuple[str, str]] = set()
        for number in numbers:
            named = Series(*number.series)
            unit, id_ = number.unit or index.unit_under(named), index.find(named)
            if id_ is not None and not conversion(index[id_].unit, unit):
                id_ = index.find(named.sent_in(unit))
            if id_ is not None:
                written.add(id_)
                convert = conversion(index[id_].unit, unit) or SAME
                is_alias = index[id_].key != named.key
                source = Source(
                    number.tags, number.name, number.kind, partitions.site_id(id_), convert, is_alias
                )
                yield number.measurement, source
                if _is_on_or_off(number):
                    state_of_it = source._replace(field=entities.STATE, kind="string", words=("off", "on"))
                    yield number.measurement, state_of_it
        listings = {state: Changes(partitions.own or 0, *state) for state in states}
        for text in texts:
            if (state := (index.routes.get(text.device, text.device), text.state)) in states:
                written.add(state)
                tags = tuple(tag for tag in text.tags if tag[1])
                lost = frozenset(key for key, value in text.tags if not value)
                yield text.measurement, Source(tags, text.name, "string", listings[state], lost_tags=lost)
        for id_, series in index.live():
            if id_ not in written and (series.device, series.metric) not in written:
                yield series.metric, Source(_tags(series), "value", "float", partitions.site_id(id_))
        for device, name in states - written:
            yield name, Source((("device", device),), "state", "string", listings[device, name])

    def _changes(self, asked: WhichChanges) -> list[Point]:
        """Return a state's changes, and the last time that it was said."""
        device, name, start_ns, end_ns = structs.astuple(asked)
        row, last = schema.states.c, schema.last_states.c
        own = sa.select(row.time_ns, row.text).where(row.device == device, row.name == name)
        queries = (
            own.where(row.time_ns < start_ns).order_by(row.time_ns.desc()).limit(1),
            own.where(row.time_ns.between(start_ns, end_ns)).limit(MOST_TEXTS + 1),
            sa.select(last.time_ns, last.text).where(last.device == device, last.name == name),
        )
        with self.store.database.read() as connection:
            return sorted(
                {(time_ns, text) for query in queries for time_ns, text in connection.execute(query)}
            )


def _heads_by_tag(heads: Sequence[Tags]) -> dict[str, dict[str, list[int]]]:
    found: dict[str, dict[str, list[int]]] = {}
    for head, tags in enumerate(heads):
        for key, value in tags:
            found.setdefault(key, {}).setdefault(value, []).append(head)
    for values in found.values():
        if lacking := set(range(len(heads))).difference(*values.values()):
            values[""] = list(lacking)
    return found


def _by_key(heads: Iterable[Tags]) -> dict[str, list[tuple[str, str]]]:
    pairs = sorted({tag for tags in heads for tag in tags})
    return {key: list(own) for key, own in groupby(pairs, lambda pair: pair[0])}


def _is_on_or_off(number: NumberField) -> bool:
    """Home Assistant writes such a state as a word and as a number, and only the number is stored."""
    tags = dict(number.tags)
    return number.name == entities.VALUE and "entity_id" in tags and tags.get("domain") in entities.TWO_STATES


def _tags(series: Series, **more: str) -> Tags:
    return tuple(sorted(tag for tag in (dict(series.tags, device=series.device) | more).items() if tag[1]))
