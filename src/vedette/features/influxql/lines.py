"""SQL for the lines of one measurement that a plan asks for, with a column for each field."""

from collections.abc import Sequence

import numpy as np

from vedette.core.batch import Batch
from vedette.core.errors import LimitError
from vedette.core.units import SAME, Conversion
from vedette.features.influxql.conditions import Column, Conditions, fields_in, is_field, listed, number_sql
from vedette.features.influxql.measurements import ALERTS, MOST_TEXTS, Measurement, Point, Source
from vedette.features.influxql.planning import Plan
from vedette.features.influxql.points import Points
from vedette.features.influxql.session import Session
from vedette.features.influxql.syntax import Name, UnsupportedError, walk

_NOTHING = Batch.empty()

Group = tuple[str, ...]
"""The values of the tags of GROUP BY."""


class Lines:
    """`sql()` gives `head`, `time_ns`, the fields, and `grp`, which is a place among the `groups`."""

    def __init__(self, plan: Plan, measurement: Measurement, session: Session) -> None:
        self._plan, self.measurement = plan, measurement
        self._conditions = Conditions(measurement, session)
        wanted = [one.field for one in plan.aggregates]
        wanted += [name.text for name in plan.names if is_field(name, measurement)]
        self.wanted = [field for field in dict.fromkeys(wanted) if field in measurement.kinds]
        self._tested = fields_in(plan.condition, measurement)
        self._fields = list(dict.fromkeys(self.wanted + self._tested))
        self._needs_whole_lines = len(self._fields) > 1 and bool(plan.names or self._tested)
        # Texts are stored when they change, so beside numbers they hold from one change to the next.
        texts = [field for field in self._fields if measurement.kinds[field] == "string"]
        self._held = texts if self._needs_whole_lines and measurement.name != ALERTS else []

        self.groups, self._group_of, self._sources = self._choose(session)
        self._refuse_blends()
        self._texts: dict[str, list[str]] = {field: [] for field in texts}
        ids = sorted({one.origin for _, one in self._sources if isinstance(one.origin, int)})
        newest_only = not (plan.buckets or self._tested) and len(self._fields) == 1
        newest_only &= {one.call.function for one in plan.aggregates} == {"last"}
        self.points = Points(session, ids, plan.period_read, self._list(session), newest_only)
        self.tables = dict(self.points.tables)

    @property
    def is_empty(self) -> bool:
        return not self.wanted or self.points.is_empty

    @property
    def only_series(self) -> tuple[int, Batch] | None:
        """Return its head and its points, if the lines are just one series that is in memory, as stored."""
        if len(self._sources) != 1 or len(self._fields) != 1 or self._tested or self.points.whole is None:
            return None
        [(head, source)] = self._sources
        is_as_stored = isinstance(source.origin, int) and source.convert == SAME and not source.words
        return (head, self.points.whole) if is_as_stored else None

    @property
    def mixes_heads(self) -> bool:
        """Return whether a group has several heads, and so may have two lines with one time."""
        return len({head for head, _ in self._sources}) > len(
            {self._group_of[head] for head, _ in self._sources}
        )

    def column(self, field: str) -> Column:
        return Column(
            f"f{self._fields.index(field)}" if field in self._fields else "NULL::DOUBLE",
            self._texts.get(field),
        )

    def sql(self) -> str:
        each = [
            f"if(field = {place}, value, NULL)" if len(self._fields) > 1 else "value"
            for place in range(len(self._fields))
        ]
        each = [f"any_value({one})" for one in each] if self._needs_whole_lines else each
        columns = ", ".join(f"{one} AS f{place}" for place, one in enumerate(each))
        sql = f"SELECT grp, head, time_ns, {columns} FROM ({self._labelled_points()})"
        if self._needs_whole_lines:
            sql += " GROUP BY grp, head, time_ns"
        if self._held:
            held = ", ".join(
                f"last_value({name} IGNORE NULLS) OVER (PARTITION BY head ORDER BY time_ns) AS {name}"
                for name in (self.column(field).sql for field in self._held)
            )
            sql = (
                f"SELECT * REPLACE ({held}) FROM ({sql}) QUALIFY time_ns >= {self._plan.period_read.start_ns}"
            )
        if self._tested:
            sql = f"FROM ({sql}) WHERE {self._conditions.sql(self._plan.condition, self.column)}"
        return sql

    def _choose(self, session: Session) -> tuple[list[Group], dict[int, int], list[tuple[int, Source]]]:
        """Return the groups in order, the group of each head, and what is read for them."""
        select, measurement = self._plan.select, self.measurement
        heads = self._conditions.heads(self._plan.condition)
        session.check(len(heads) * len(measurement.kinds))
        sources = measurement.sources(heads)
        values = {head: dict(measurement.heads[head]) for head, _ in sources}
        named = {head: tuple(tags.get(key, "") for key in self._plan.keys) for head, tags in values.items()}
        groups = sorted(
            sorted(set(named.values()), key=self._counted)[select.soffset :][: select.slimit or None]
        )
        places = {group: place for place, group in enumerate(groups)}
        group_of = {head: places[group] for head, group in named.items() if group in places}
        return (
            groups,
            group_of,
            [(head, one) for head, one in sources if head in group_of and one.field in self._fields],
        )

    def _refuse_blends(self) -> None:
        """Raise if the answer depends on which head wrote a text, and that was not stored."""
        if not (blends := [one for one in self.measurement.blends if one.field in self._fields]):
            return
        needed = {one.text for one in walk(self._plan.condition) if isinstance(one, Name)}
        needed.update(self._plan.keys)
        unclear = [one for one in blends if one.lost_tags & needed]
        if self._needs_whole_lines:
            unclear += [one for _, one in self._sources if one.lost_tags and one.field in self._tested]
        if unclear:
            field, tags = unclear[0].field, ", ".join(sorted(unclear[0].lost_tags))
            raise UnsupportedError(
                f'telling the texts of "{field}" apart by {tags}, since a device has one state of each name'
            )

    def _counted(self, group: Group) -> str:
        """Return the key by which InfluxDB counts groups off for SLIMIT, which is not their order."""
        keys = [key for key, value in zip(self._plan.keys, group, strict=True) if value]
        return "|".join([*keys, *filter(None, group)])

    def _list(self, session: Session) -> Batch:
        """Return the points that are not in the history. Their series count down from -1."""
        found: list[tuple[int, str, Sequence[Point]]] = []
        count = 0
        for place, (_, source) in enumerate(self._sources):
            if not isinstance(source.origin, int):
                session.waiting()
                found.append(
                    (
                        -1 - place,
                        source.field,
                        self._within(source.field, session.listed(source.origin, *self._plan.period_read)),
                    )
                )
                session.check()
                if (count := count + len(found[-1][2])) > MOST_TEXTS:
                    raise LimitError(f"The period has more than the limit of {MOST_TEXTS:,} changes of text.")
        codes: dict[str, dict[str | float, float]] = {}
        for field in self._texts:
            texts = self._texts[field] = sorted(
                {str(text) for _, own, points in found if own == field for _, text in points}
                | {word for _, one in self._sources if one.field == field for word in one.words}
            )
            codes[field] = {text: code for code, text in enumerate(texts)}
        rows = [
            (id_, time_ns, codes[field][value] if field in codes else value)
            for id_, field, points in found
            for time_ns, value in points
        ]
        return Batch.of(*zip(*rows, strict=True)) if rows else _NOTHING

    def _within(self, field: str, points: Sequence[Point]) -> list[Point]:
        """Return the points of the period, and where it matters, the text that held when that began."""
        start_ns, end_ns = self._plan.period_read
        inside = [point for point in points if start_ns <= point[0] <= end_ns]
        before = [point for point in points if point[0] < start_ns][-1:]
        if field in self._held:
            return before + inside
        functions = {one.call.function for one in self._plan.aggregates if one.field == field}
        was_said_since = before and points[-1][0] >= start_ns and self.measurement.name != ALERTS
        if functions == {"last"} and was_said_since and not (inside and inside[0][0] == start_ns):
            return [(start_ns, before[0][1]), *inside]
        return inside

    def _conversion(self, source: Source) -> Conversion:
        """Return what turns a stored number into its lines' unit, or into the place of its word."""
        if not source.words:
            return source.convert
        of_zero, of_one = map(self._texts[source.field].index, source.words)
        return Conversion(float(of_one - of_zero), float(of_zero))

    def _labelled_points(self) -> str:
        """Return SQL for the points with their group, head and field, in the unit of their lines."""
        rows = [
            (
                one.origin if isinstance(one.origin, int) else -1 - place,
                self._group_of[head],
                head,
                self._fields.index(one.field),
                *self._conversion(one),
            )
            for place, (head, one) in enumerate(self._sources)
        ]
        names = "series", "grp", "head", "field", "scale", "shift"
        labels = dict(zip(names, map(np.array, zip(*rows, strict=True)), strict=True))
        value = "value"
        if any(self._conversion(one) != SAME for _, one in self._sources):
            value = "if(scale = 1 AND shift = 0, value, printf('%.12g', value * scale + shift)::DOUBLE)"
        if worded := {one.origin for _, one in self._sources if one.words and isinstance(one.origin, int)}:
            is_word = (
                f"series IN ({listed(worded)}) AND field IN ({listed(map(self._fields.index, self._texts))})"
            )
            value = f"if({is_word}, (value != 0)::INTEGER * scale + shift, {value})"
        if len(rows) == 1:
            _, group, head, field, scale, shift = rows[0]
            source = f"""
                SELECT *, {group} AS grp, {head} AS head, {field} AS field,
                    {number_sql(scale)} AS scale, {number_sql(shift)} AS shift
                FROM ({self.points.sql})
            """
        else:
            self.tables["labels"] = labels | {name: labels[name].astype(np.int32) for name in names[1:4]}
            source = f"FROM ({self.points.sql}) JOIN labels USING (series)"
        return f"SELECT grp, head, field, time_ns, {value} AS value FROM ({source})"
