"""The SQL that turns lines into rows: as they are, picked by a selector, or aggregated.

Each query gives `grp` and `time_ns`, in the order of the reply. The value of the plan's first aggregate is
`a0`, and so on. Where whole lines are given, they have their `head` and their fields.
"""

from vedette.core.times import SECOND
from vedette.features.influxql.conditions import number_sql
from vedette.features.influxql.functions import setting
from vedette.features.influxql.lines import Lines
from vedette.features.influxql.planning import Aggregate, Plan
from vedette.features.influxql.syntax import Call

_PLAIN = {"mean": "avg", "median": "median", "sum": "sum", "min": "min", "max": "max"}
# Among equal values the earliest is picked, and among equal times the largest.
_RANKINGS = {
    **dict.fromkeys(("min", "bottom", "percentile"), "{0}, time_ns"),
    **dict.fromkeys(("max", "top"), "{0} DESC, time_ns"),
    "first": "time_ns, {0} DESC",
    "last": "time_ns DESC, {0} DESC",
}
_EXTREMES = {
    "min": ("min", "{0}"),
    "max": ("max", "{0}"),
    "first": ("min", "time_ns"),
    "last": ("max", "time_ns"),
}


def rows_sql(plan: Plan, lines: Lines) -> str:
    if not plan.aggregates:
        return _raw(plan, lines)
    bucketed = f"SELECT *, {_bucket(plan, lines, 'time_ns')} AS bucket FROM ({lines.sql()})"
    if plan.selector:
        return _selected(plan, plan.selector, lines, bucketed)
    if plan.aggregates[0].call.function == "distinct":
        value = lines.column(plan.aggregates[0].field).sql
        return f"""
            SELECT grp, bucket AS time_ns, {value} AS a0 FROM ({bucketed}) AS line WHERE {value} IS NOT NULL
            GROUP BY grp, bucket, {value}
            ORDER BY grp, bucket {_direction(plan)}, min(line.time_ns) {_direction(plan)}, a0
        """
    return _aggregated(plan, lines, bucketed)


def _direction(plan: Plan) -> str:
    return "DESC" if plan.select.descending else "ASC"


def _bucket(plan: Plan, lines: Lines, time: str) -> str:
    if plan.buckets:
        return plan.buckets.start_sql(time, lines.points.period)
    return f"({plan.only_bucket_ns})::BIGINT"


def _raw(plan: Plan, lines: Lines) -> str:
    has_any = " OR ".join(f"{lines.column(field).sql} IS NOT NULL" for field in lines.wanted)
    sql, order = f"FROM ({lines.sql()}) WHERE {has_any}", f"time_ns {_direction(plan)}, head"
    if (most := plan.select.rows.stop) is None or plan.is_transformed:
        return f"{sql} ORDER BY grp, {order}"
    if len(lines.groups) == 1:
        return f"{sql} ORDER BY {order} LIMIT {most}"
    return (
        f"{sql} QUALIFY row_number() OVER (PARTITION BY grp ORDER BY {order}) <= {most} ORDER BY grp, {order}"
    )


def _selected(plan: Plan, call: Call, lines: Lines, bucketed: str) -> str:
    value = lines.column(plan.aggregates[0].field).sql
    candidates = f"FROM ({bucketed}) WHERE {value} IS NOT NULL"
    if call.function in _EXTREMES and not lines.points.are_few:  # Reading twice is quicker than sorting.
        extreme, key = (part.format(value) for part in _EXTREMES[call.function])
        best = f"SELECT grp, bucket, {extreme}({key}) AS {key} FROM ({candidates}) GROUP BY grp, bucket"
        candidates = f"FROM ({candidates}) SEMI JOIN ({best}) USING (grp, bucket, {key})"
    rank = f"row_number() OVER (PARTITION BY grp, bucket ORDER BY {_RANKINGS[call.function].format(value)})"
    if call.function == "percentile":
        is_picked = f"{rank} = {_nearest_rank(call, 'count(*) OVER (PARTITION BY grp, bucket)')}"
    else:
        is_picked = f"{rank} <= {int(setting(call, 1))}"
    time = "bucket" if plan.buckets and call.function not in ("top", "bottom") else "time_ns"
    return f"""
        SELECT * REPLACE ({time} AS time_ns), {value} AS a0 FROM (FROM ({candidates}) QUALIFY {is_picked})
        ORDER BY grp, {time} {_direction(plan)}, a0 {"DESC" if call.function == "top" else "ASC"}
    """


def _aggregated(plan: Plan, lines: Lines, bucketed: str) -> str:
    columns = []
    for place, aggregate in enumerate(plan.aggregates):
        value = lines.column(aggregate.field).sql
        if (period := plan.period_with(aggregate.lead)) != plan.period_read:
            value = f"if(time_ns BETWEEN {period.start_ns} AND {period.end_ns}, {value}, NULL)"
        if aggregate.call.function == "integral":
            bucketed, value = _with_areas(plan, lines, bucketed, value, f"area{place}"), f"area{place}"
        columns.append(f"({_aggregate(aggregate, value, lines)})::DOUBLE AS a{place}")
    return f"""
        SELECT * RENAME (bucket AS time_ns)
        FROM (SELECT grp, bucket, {", ".join(columns)} FROM ({bucketed}) GROUP BY grp, bucket)
        ORDER BY grp, time_ns {_direction(plan)}
    """


def _aggregate(aggregate: Aggregate, value: str, lines: Lines) -> str:
    """Return SQL that is NULL where there are no values, and infinite where they have no result."""
    call, known = aggregate.call, f"FILTER ({value} IS NOT NULL)"
    match call.function:
        case "count":
            return f"nullif(count({'DISTINCT' if isinstance(call.arguments[0], Call) else ''} {value}), 0)"
        case "spread":
            return f"max({value}) - min({value})"
        case "stddev":
            return f"if(count({value}) = 1, 'inf'::DOUBLE, stddev_samp({value}))"
        case "mode":
            return f"mode({value} ORDER BY {value})"
        case "percentile":
            return f"list_sort(list({value}) {known})[{_nearest_rank(call, f'count({value})')}]"
        case "integral":
            return f"sum({value}) / {number_sql(setting(call, SECOND))}"
        case "first":
            return f"arg_min({value}, {f'(time_ns, -{value})' if lines.mixes_heads else 'time_ns'})"
        case "last":
            return f"arg_max({value}, {f'(time_ns, {value})' if lines.mixes_heads else 'time_ns'})"
    return f"{_PLAIN[call.function]}({value})"


def _nearest_rank(call: Call, count: str) -> str:
    return f"floor({count} * {number_sql(setting(call))} / 100 + 0.5)::BIGINT"


def _with_areas(plan: Plan, lines: Lines, bucketed: str, value: str, name: str) -> str:
    """Give each point the area since the one before it, cut at the end of the bucket that that one is in.

    The last point of a bucket also gets the area up to the bucket's end.
    """
    time = f"if({value} IS NULL, NULL, time_ns)"
    if plan.buckets:
        end = _bucket(plan, lines, f"(bucket + {plan.buckets.length_ns * 3 // 2})")
    else:
        end = f"{lines.points.period.end_ns + 1}"
    neighbours = f"""
        SELECT *, {value} AS v, {end} AS cut,
            lag({time} IGNORE NULLS) OVER own AS t0, lag(v IGNORE NULLS) OVER own AS v0,
            lag(if(v IS NULL, NULL, cut) IGNORE NULLS) OVER own AS cut0,
            lead({time} IGNORE NULLS) OVER own AS t1, lead(v IGNORE NULLS) OVER own AS v1
        FROM ({bucketed}) WINDOW own AS (PARTITION BY grp ORDER BY time_ns, head)
    """
    before = """CASE WHEN t0 IS NULL THEN 0 WHEN time_ns < cut0 THEN (v + v0) / 2 * (time_ns - t0)
        ELSE (v + (v0 - v) * (time_ns - cut0) / (time_ns - t0) / 2) * (time_ns - cut0) END"""
    after = "if(t1 >= cut, (v + (v1 - v) * (cut - time_ns) / (t1 - time_ns) / 2) * (cut - time_ns), 0)"
    return f"""
        SELECT * EXCLUDE (v, cut, t0, v0, cut0, t1, v1),
            if(v IS NULL OR (t1 IS NULL AND time_ns = bucket), NULL, {before} + {after}) AS {name}
        FROM ({neighbours})
    """
