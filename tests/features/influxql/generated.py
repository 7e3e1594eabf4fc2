"""Seeded writes and queries, for Vedette and InfluxDB alike.

Left out is what InfluxDB leaves to chance, such as the order of two lines that have the same time, and what
version 1.6 gets wrong: abs() of an integer, LIMIT on several aggregates, integral() of several series,
and a percentile so low that a bucket has none.
"""

from random import Random

SECOND = 10**9
START_S = 1_774_569_600  # 2026-03-27. Europe's clocks go forward two days later.
SPAN_S = 4 * 86_400
HEADS = [
    "air,host=a,room=cold\\ store",
    "air,host=b,room=cold\\ store",
    "air,host=c,room=yard",
    "air,device=probe",
    "power.meter,host=a,phase=1",
    "power.meter,host=a,phase=2",
    "disk,device=sda1,host=a",
]
NUMBERS = ["heat", "heat", "wet", "n"]
ZONES = ["Europe/Berlin", "Asia/Kolkata", "America/New_York"]


def writes(seed):
    """Return three bodies. The later ones also bring late lines, and new values for earlier ones."""
    random, lines = Random(seed), []
    for place, head in enumerate(HEADS):
        gap_s = random.randrange(SPAN_S)
        for number, at_s in enumerate(sorted(random.sample(range(0, SPAN_S, 600), 150))):
            if not gap_s < at_s < gap_s + 40_000:
                time_ns = (START_S + at_s + 7 * place) * SECOND + random.choice([0, 0, 0, 250_000_000, 1])
                lines.append((time_ns, head, number))

    def line(time_ns, head, number):
        fields = [f"heat={random.randrange(-80, 240) / 8}"]
        fields += [f"wet={random.uniform(0, 100):.3f}"] * (random.random() < 0.7 and "host=c" not in head)
        if head.startswith("air"):
            fields += [f"n={random.randrange(-3, 9)}i", f"open={random.random() < 0.3}"]
            fields += [f'mode="{["auto", "off", "by hand"][number % 3]}"']
        return f"{head} {','.join(fields)} {time_ns}"

    lines.sort()
    third = len(lines) // 3
    parts = [lines[:third], lines[third : 2 * third], lines[2 * third :]]
    again = [[], random.sample(parts[0][-60:], 20), random.sample(parts[0][-60:] + parts[1], 60)]
    return ["\n".join(line(*one) for one in own + more) for own, more in zip(parts, again, strict=True)]


class Queries:
    def __init__(self, seed):
        self.random = Random(seed)
        self.pick = lambda *choices: self.random.choice(choices)

    def __call__(self):
        kinds = self.raw, self.whole, self.bucketed, self.bucketed, self.transformed, self.picked, self.show
        return self.pick(*kinds)()

    def maybe(self, text, chance=0.3):
        return text if self.random.random() < chance else ""

    def field(self):
        return self.pick("{}", '"{}"', '"{}"::field').format(self.pick(*NUMBERS))

    def source(self):
        return self.pick(
            "air", "air", '"autogen"."air"', '"power.meter"', "/^(air|disk)$/", "disk, air", "/^a.r/"
        )

    def tag_condition(self):
        return self.pick(
            "host = 'a'", "\"host\"::tag != 'b'", "host =~ /^(a|c)$/", "room !~ /co.d/", "room = ''",
            "(host = 'b' OR device = 'probe')", "room = 'cold store' AND host <> 'a'", "device =~ /.+/",
            "nothing = ''",
        )  # fmt: skip

    def field_condition(self):
        return self.pick(
            "heat > 10", "wet <= 40.5", "n = 3", "open = true", "mode = 'auto'", "mode =~ /o/", "5 > heat",
            "(heat < 0 OR host = 'b')", "heat * 2 > wet",
            "heat / n >= 0", "(n != 2 AND heat >= -2.5)", "'b' = host",
        )  # fmt: skip

    def where(self, hours=60, needs_end=False, on_fields=0.25):
        start_s = START_S + self.random.randrange(-7200, SPAN_S - 20_000)
        end_s = start_s + self.random.randrange(600, hours * 3600)
        date = f"'2026-03-{self.pick(27, 28)}{self.pick('', 'T05:30:00Z', ' 11:00:00', 'T01:00:00.5+02:00')}'"
        period = self.pick(
            f"time >= {start_s}000ms and time <= {end_s}000ms",
            f"time > {start_s}s AND time < {end_s * SECOND}",
            f"time >= {date} AND time < '2026-03-29T12:00:00Z' + 1h30m",
            *([] if needs_end else ["", f"time > {start_s}s", f"time <= {end_s}s AND time < now() - 1d"]),
        )
        parts = [self.maybe(self.tag_condition(), 0.5), self.maybe(self.field_condition(), on_fields), period]
        return f" WHERE {' AND '.join(filter(None, parts))}" if any(parts) else ""

    def tags(self):
        return self.pick("host", '"room"::tag', "*", "room, host", "/^(h|d)/", "nothing")

    def ending(self, descending=0.2, limited=0.3):
        limit = self.maybe(f" LIMIT {self.pick(1, 3, 20)}{self.maybe(' OFFSET 2')}", limited)
        return (
            self.maybe(" ORDER BY time DESC", descending) + limit + self.maybe(f" tz('{self.pick(*ZONES)}')")
        )

    def arithmetic(self, term):
        return self.pick(
            term(), term(), term(), term(), f'{term()} AS "my name"', f"{term()} * 1.8 + 32",
            f"100 / {term()}", f"({term()} - {term()}) / 2", f"abs({term()} / 2)", f"round({term()} * -1.5)",
        )  # fmt: skip

    def several(self, term):
        return ", ".join(self.arithmetic(term) for _ in range(self.pick(1, 1, 2, 3)))

    def aggregate(self):
        function = self.pick(
            "mean", "mean", "count", "sum", "min", "max", "first", "last", "median", "spread", "stddev"
        )
        return self.pick(
            *[f"{function}({self.field()})"] * 8, f"percentile({self.field()}, {self.pick(50, 75, 95.5)})"
        )

    def aggregates(self):
        others = (
            "mean(*)",
            "max(/^(heat|wet)$/) AS top",
            "count(distinct(n))",
            "count(/^[^m]/)",
            "last(open), first(heat)",
        )
        return self.pick(*[self.several(self.aggregate)] * 20, *others)

    def interval(self):
        return f"time({self.pick('30m', '1h', '2h', '7h', '1d', '1w', '6h, 15m', '1d, -2h', '20m')})"

    def fill(self):
        return self.pick(
            "", " fill(null)", " fill(none)", " fill(0)", " fill(-7)", " fill(previous)", " fill(linear)"
        )

    def by_tags(self):
        return self.maybe(f" GROUP BY {self.tags()}")

    def raw(self):
        columns = self.pick(
            *[self.several(self.field)] * 4, "*", "heat, host, mode, open", "/e/", "time, heat", "*::field"
        )
        return f"SELECT {columns} FROM {self.source()}{self.where(12)}{self.by_tags()}{self.ending()}"

    def whole(self):
        if self.random.random() < 0.15:
            field = self.pick("mode", "heat", "open")
            return f"SELECT last({field}) FROM air{self.by_tags()}{self.maybe(' SLIMIT 2')}"
        return (
            f"SELECT {self.aggregates()} FROM {self.source()}{self.where()}{self.by_tags()}{self.ending(0)}"
        )

    def bucketed(self, columns=None):
        grouping = f" GROUP BY {self.interval()}{self.maybe(f', {self.tags()}', 0.5)}{self.fill()}"
        where = self.where(needs_end=True)
        columns = columns or self.aggregates()
        ending = self.ending(
            limited=0.4 * (columns.count("(") == 1 and "/" not in columns and "(*" not in columns)
        )
        return f"SELECT {columns} FROM {self.source()}{where}{grouping}{ending}"

    def transformed(self):
        form = self.pick(
            "derivative({})", "derivative({}, 1h)", "non_negative_derivative({}, 10s)", "difference({})",
            "non_negative_difference({})", "moving_average({}, 3)", "cumulative_sum({})", "elapsed({}, 1m)",
        )  # fmt: skip
        if self.random.random() < 0.3:
            rest = f"{self.where()}{self.by_tags()}{self.ending()}"
            return f"SELECT {form.format(self.field())} FROM air{rest}"
        inner = f"{self.pick('mean', 'max', 'last', 'sum', 'count')}({self.field()})"
        return self.bucketed(form.format(inner) + self.pick("", "", " * 8", ", mean(heat)"))

    def picked(self):
        columns = self.pick(
            "top(wet, 3)", "bottom(wet, 2), host", "max(wet), heat, room", "last(heat), wet, mode",
            "top(n, 2)", "distinct(n)", "integral(heat)", "integral(wet, 1h)", "percentile(wet, 80), host",
        )  # fmt: skip
        may_group = "integral" not in columns
        if self.random.random() < 0.5:
            grouping = self.interval() + self.maybe(", host") * may_group + self.maybe(" fill(none)", 0.7)
            return f"SELECT {columns} FROM air{self.where(needs_end=True)} GROUP BY {grouping}"
        return f"SELECT {columns} FROM air{self.where()}{self.by_tags() * may_group}"

    def show(self):
        source, where = (
            self.maybe(f" FROM {self.source()}", 0.7),
            self.maybe(f" WHERE {self.tag_condition()}"),
        )
        named = self.pick("", " WITH MEASUREMENT =~ /(?i)I/", " WITH MEASUREMENT = air")
        having = self.pick("", " WHERE host = 'b'", " WHERE device =~ /^s/")
        key = self.pick('= "host"', "=~ /o/", "IN (room, device)", "!= host")
        return self.pick(
            f"SHOW MEASUREMENTS{named}{having} LIMIT 100",
            f"SHOW TAG KEYS{source}{where}",
            f"SHOW TAG VALUES{source} WITH KEY {key}{where}{self.maybe(' LIMIT 2')}",
            f"SHOW FIELD KEYS{source}",
            f"SHOW SERIES{source}{where}",
            'SHOW RETENTION POLICIES on "bench"; select count(heat) from air; SELECT heat FROM nothing',
        )


class QueriesOfOneSeries(Queries):
    """Most of these are answered without DuckDB."""

    def __call__(self):
        self.only = self.pick(*NUMBERS)
        query = self.pick(self.raw, self.whole, self.bucketed, self.bucketed, self.transformed)()
        is_for_duckdb = ", mean(heat) FROM" in query or ("percentile" in query and "time(" not in query)
        return self() if is_for_duckdb else query

    def field(self):
        return self.only

    def source(self):
        return "air"

    def where(self, hours=60, needs_end=False, on_fields=0):
        head = self.pick("host = 'a'", "host =~ /^b$/", "device = 'probe'")
        return f"{super().where(hours, needs_end, on_fields) or ' WHERE true'} AND {head}"

    def tag_condition(self):
        return "nothing = ''"
