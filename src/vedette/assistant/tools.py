"""The assistant's tools. Each gives lines of text, and its docstring is what the assistant reads of it."""

from collections.abc import Iterator
from itertools import groupby
from operator import itemgetter
from typing import Annotated

from pydantic import Field

from vedette.assistant.site import Json, Site, segment
from vedette.core import words
from vedette.core.errors import InputError, NotFoundError
from vedette.core.times import SECOND
from vedette.core.units import SAME, Display, conversion

MOST_SERIES, MOST_INCIDENTS, MOST_ALERTS, MOST_ACTS, MOST_ROWS = 100, 20, 8, 20, 100
TOLD_IN_FULL = 3
_ALL = 1_000_000

Lines = Iterator[str]
Time = Annotated[str, Field(description="The site's time, like 2026-03-10 22:00, or how long ago, like 36h.")]
Device = Annotated[str, Field(description="Its exact name.")]
Metric = Annotated[str, Field(description="Needed if the device has several.")]
Tags = Annotated[dict[str, str] | None, Field(description="Needed only where tags tell series apart.")]


def devices(site: Site, search: str = "") -> Lines:
    """List devices, with each series' latest reading and its age. `search` is part of a name or metric."""
    found = [one for one in site.get("/api/series", limit=_ALL) if search.lower() in _key(one).lower()]
    found.sort(key=itemgetter("device"))
    for device, own in groupby(found[:MOST_SERIES], itemgetter("device")):
        yield f"{device}: {'; '.join(_latest(site, series) for series in own)}"
    if not found:
        yield "No series fits." if search else "No device has sent readings."
    yield from _left_out(len(found) - MOST_SERIES, "series", "Search for a name.")
    yield f"Open incidents on the site: {site.listed('/api/incidents', open=True, limit=1)[1]}."


def incidents(site: Site, search: str = "", start: Time = "", end: Time = "", open: bool = False) -> Lines:
    """Begin here to learn why something alerted. Lists the incidents that began in a period, newest first.

    The first three come in full: their alerts, the evidence, and who was told and answered. `search` is a
    word of a device, place or title, like "freezer". `open` instead lists all that still hold, of any age.
    """
    period = site.period(start, end)
    found, total = site.listed("/api/incidents", text=search, open=open, limit=MOST_INCIDENTS, **period)
    for one in found[:TOLD_IN_FULL]:
        yield from incident(site, one["id"])
    yield from (_headline(site, one) for one in found[TOLD_IN_FULL:])
    yield from _left_out(total - len(found), "incidents", "Ask for a shorter period.")
    if not found:
        yield "No incident is open." if open else "No such incident began then. An older one may be open."


def incident(site: Site, id: str) -> Lines:
    """Tell of one incident in full: its alerts, the evidence, closer looks, and who was told and answered."""
    found = site.get(f"/api/incidents/{segment(id)}")
    alerts, acts = found["alerts"], found["timeline"]
    yield _headline(site, found)
    for alert in alerts[:MOST_ALERTS]:
        yield from _alert(site, alert)
    yield from _left_out(len(alerts) - MOST_ALERTS, "alerts")
    for look in found.get("looks", ()):
        seen = "; ".join(filter(None, [look["outcome"], look["detail"], *look["found"]]))
        yield f"  Closer look by {look['device']} at {site.clock(look['time'])}: {seen or 'under way'}"
    # The first acts say who was told, and the last how it stands.
    for act in acts if len(acts) <= MOST_ACTS else acts[: MOST_ACTS // 2] + acts[-MOST_ACTS // 2 :]:
        yield f"  {site.clock(act['time'])} " + " ".join(
            filter(None, itemgetter("who", "action", "detail")(act))
        )
    yield from _left_out(len(acts) - MOST_ACTS, "steps in between")
    if not any(act["action"] == "sent" for act in acts):
        yield "  No message about it has been sent from here. why_not_told gives the reason."


def history(
    site: Site,
    device: Device,
    metric: Metric = "",
    start: Time = "24h",
    end: Time = "",
    points: Annotated[int, Field(ge=2, le=500)] = 48,
    tags: Tags = None,
) -> Lines:
    """Give a series' statistics for a period, and its course, thinned so that the extremes are kept."""
    series = _series(site, device, metric, tags)
    unit = series["display_unit"]
    asked = _naming(series) | site.period(start, end) | {"unit": unit}
    course, whole = site.get("/api/readings", points=points, **asked), site.get("/api/statistics", **asked)
    readings = list(zip(course["times"], course["values"], strict=True))
    if not readings:
        yield f"{device} has no readings in that period. The latest is {_latest(site, series)}."
        return
    (low_s, low), (high_s, high) = min(readings, key=itemgetter(1)), max(readings, key=itemgetter(1))
    within = (high - low) / 20
    yield (
        f"{_key(series)}: lowest {words.quantity(low, unit, within)} at {site.clock(low_s)}, "
        f"highest {words.quantity(high, unit, within)} at {site.clock(high_s)}."
    )
    if whole["count"]:
        yield (
            f"{words.count(whole['count'], 'reading')} from {site.clock(whole['first_time'])} to "
            f"{site.clock(whole['last_time'])}, mean {words.quantity(whole['mean'], unit, within)}, "
            f"longest gap {words.duration(whole['longest_gap'] * SECOND)}."
        )
    form = "%H:%M:%S" if readings[-1][0] - readings[0][0] < 60 * len(readings) else "%H:%M"
    for day, own in groupby(readings, lambda reading: site.clock(reading[0], "%Y-%m-%d")):
        yield f"{day}: " + "; ".join(
            f"{site.clock(at, form)} {words.number(value, within)}" for at, value in own
        )


def summary(site: Site, end: Time = "", device: str = "", place: str = "") -> Lines:
    """Sum up the seven days to `end`, or to now. `device` and `place` are patterns, like freezer-*."""
    found = site.get("/api/summary", end=site.moment(end), device=device, place=place)
    yield from found["text"].splitlines()


def protection(site: Site, device: Device = "") -> Lines:
    """Say how soon each likely fault would be told if it began now, and where protection has a gap."""
    series = 10
    found, total = site.listed("/api/protection", device=device, limit=series)
    for one in found:
        yield f"{_key(one)}{'' if one['in_time'] else ' (gap)'}: {one['text']}"
    yield from _left_out(total - series, "series", "Name a device.")
    if not found:
        yield "No series has faults that can be tried, so its protection is unknown."


def why_not_told(
    site: Site,
    device: Device,
    at: Time,
    metric: Metric = "",
    within: Annotated[str, Field(description="How far to look either side, like 4h.")] = "30m",
    tags: Tags = None,
) -> Lines:
    """Explain the most unusual reading near a moment: what was usual, and who was told or why nobody was."""
    series = _series(site, device, metric, tags)
    found = site.get("/api/why", at=site.moment(at or "now"), within=within, **_naming(series))
    shown = _display(series)
    if (value := found["value"]) is not None:
        digits = _digits(shown, value, *found["usual"] or ())
        usual = f" Usual was {digits.range(*found['usual'])}." if found["usual"] else ""
        yield f"{_key(series)} was {digits.quantity(value)} at {site.clock(found['time'])}.{usual}"
    yield found["reason"]
    yield from (f"{one['channel']} was told at {site.clock(one['time'])}." for one in found["sent"])
    if found["incident"]:
        yield f"See incident {found['incident']}."


def sql(site: Site, query: str) -> Lines:
    """Run one SELECT in DuckDB's SQL, for what the other tools can't say. Values are in their stored `unit`.

    Tables: readings(time, device, metric, tags, unit, value), series(id, device, metric, tags, unit),
    states(time, device, name, text), alerts(time, device, metric, kind, state, summary).
    """
    lines = site.call("POST", "/api/sql", {"format": "csv"}, {"query": query}).text.splitlines()
    yield from lines[: MOST_ROWS + 1]
    yield from _left_out(len(lines) - 1 - MOST_ROWS, "lines", "Aggregate, or use LIMIT and OFFSET.")


def acknowledge(site: Site, incident: str) -> Lines:
    """Acknowledge an incident, which ends its reminders and escalation. Do so only when the person asks."""
    yield _headline(site, site.call("POST", f"/api/incidents/{segment(incident)}/ack", {}).json())


def verdict(site: Site, alert: str, real: bool | None) -> Lines:
    """Pass on the person's own word that an alert was real or a false alarm. null takes it back.

    After a false alarm, the like is no longer told, so never judge by yourself.
    """
    yield from _alert(
        site, site.call("POST", f"/api/alerts/{segment(alert)}/verdict", {}, {"real": real}).json()
    )


READING = devices, incidents, incident, history, summary, protection, why_not_told, sql
RESPONDING = acknowledge, verdict


def _headline(site: Site, incident: Json) -> str:
    ended = f"to {site.clock(incident['ended'])}" if incident["ended"] else "and still holds"
    facts = [incident["severity"], incident["state"], *_answers(incident)]
    where = " in ".join(filter(None, (incident["device"], incident["place"])))
    return (
        f"Incident {incident['id']}: {incident['title']} ({where}; {', '.join(dict.fromkeys(facts))}), "
        f"from {site.clock(incident['time'])} {ended}."
    )


def _alert(site: Site, alert: Json) -> Lines:
    cause = f"rule “{alert['rule']}”" if alert["rule"] else alert["kind"]
    facts = ", ".join(dict.fromkeys([cause, alert["state"], *_answers(alert)]))
    when = site.clock(alert["time"])
    yield f"  Alert {alert['id']} on {_key(alert)} at {when} ({facts}): {alert['summary']}"
    shown, bounds = _display(alert), "limit" if alert["rule"] else "usual"
    labels = {"value": "reading", "low": f"{bounds} low", "high": f"{bounds} high"}
    if levels := {label: alert["evidence"][key] for key, label in labels.items() if key in alert["evidence"]}:
        digits = _digits(shown, *levels.values())
        yield "    Evidence: " + ", ".join(f"{label} {digits.quantity(one)}" for label, one in levels.items())
    if alert["name"]:
        yield f"    Cause, as a person named it: {alert['name']}"
    elif alert["suggestion"] and alert["suggestion"]["name"]:
        yield f"    It looks like: {alert['suggestion']['name']}"
    if alert["withdrawn"]:
        yield f"    It was withdrawn, which is no all-clear: {alert['withdrawn']}"


def _answers(one: Json) -> list[str]:
    verdicts = {True: ["judged real"], False: ["judged a false alarm"], None: []}
    return ["acknowledged"] * bool(one["acknowledged"]) + verdicts[one.get("real")]


def _series(site: Site, device: str, metric: str, tags: dict[str, str] | None) -> Json:
    if not (own := site.get("/api/series", device=device or " ", limit=_ALL)):
        raise NotFoundError(f'No device is called "{device}". The tool `devices` finds its name.')
    wanted = tags or {}
    fitting = [one for one in own if metric in ("", one["metric"]) and wanted.items() <= one["tags"].items()]
    exact = [one for one in fitting if (one["metric"], one["tags"]) == (metric, wanted)]
    if len(exact or fitting) != 1:
        choices = "; ".join(map(_measure, (fitting or own)[:MOST_SERIES]))
        raise InputError(f"Choose one series of {device} by its metric and tags: {choices}.")
    chosen: Json = (exact or fitting)[0]
    return chosen


def _naming(series: Json) -> Json:
    tags = [f"{key}={value}" for key, value in series["tags"].items()]
    return {"device": series["device"], "metric": series["metric"], "tag": tags}


def _measure(series: Json) -> str:
    return " ".join([series["metric"], *_naming(series)["tag"]])


def _key(series: Json) -> str:
    return f"{series['device']} {_measure(series)}".strip()


def _display(series: Json) -> Display:
    return Display(series["display_unit"], conversion(series["unit"], series["display_unit"]) or SAME)


def _digits(shown: Display, *levels: float) -> words.Digits:
    return words.Digits.of(*levels, unit=shown, within=(max(levels) - min(levels)) / 5)


def _latest(site: Site, series: Json) -> str:
    if series["last_time"] is None:
        return f"{_measure(series)} (all struck out)"
    age = words.duration(max(site.now_s - series["last_time"], 0) * SECOND)
    return f"{_measure(series)} {words.quantity(series['last_value'], _display(series), 0.1)} ({age} ago)"


def _left_out(amount: int, things: str, advice: str = "") -> Lines:
    if amount > 0:
        yield f"{amount:,} more {things} are left out. {advice}".strip()
