"""A forecast after the readings that led up to it: as a Plotly figure, and as text for a terminal."""

from typing import Any
from zoneinfo import ZoneInfo

import numpy as np

from vedette.charts.figures import COLOURS, Spec, as_label, figure
from vedette.charts.panels import ChartPanel
from vedette.charts.timelines import LocalTime, TimeAxis
from vedette.core import words
from vedette.core.series import Series
from vedette.core.units import Display
from vedette.learn.forecast.model import Outlook, PastReadings

_BAND = "rgba(138, 92, 214, 0.2)"
_HEIGHT_PX = 360
_HORIZONS_SHOWN = 8


def traces(outlook: Outlook, display: Display, timeline: TimeAxis) -> list[Spec]:
    x = timeline.place(outlook.times_ns)
    lower, middle, upper = (
        display.levels(one).tolist() for one in (outlook.lower, outlook.mean, outlook.upper)
    )
    band = {
        "x": x + x[::-1],
        "y": upper + lower[::-1],
        "name": "90% interval",
        "mode": "lines",
        "fill": "toself",
        "fillcolor": _BAND,
        "line": {"width": 0},
        "hoverinfo": "skip",
    }
    mean = {
        "x": x,
        "y": middle,
        "customdata": np.column_stack([lower, upper]).tolist(),
        "name": "forecast",
        "mode": "lines" if len(x) > 1 else "markers",
        "line": {"color": COLOURS["reading"], "width": 1.8, "dash": "dot"},
        "hovertemplate": f"<b>Forecast: %{{y:,.4~g}} {as_label(display.unit)}</b><br>"
        "%{customdata[0]:,.4~g} to %{customdata[1]:,.4~g}<br>%{x}<extra></extra>",
    }
    return [{"type": "scatter", **trace} for trace in (band, mean)]


def plot(series: Series, past: PastReadings, outlook: Outlook, zone: ZoneInfo) -> Any:
    from plotly.graph_objects import Figure

    timeline = LocalTime(zone)
    spec = figure([ChartPanel.of(series, *_latest(past, outlook, _HORIZONS_SHOWN))], timeline)
    spec["data"] += traces(outlook, series.display, timeline)
    spec["layout"]["height"] = _HEIGHT_PX
    return Figure(spec)


def as_text(past: PastReadings, outlook: Outlook, width: int = 72, height: int = 12) -> str:
    """Draw a chart in text. Readings are `*`, the forecast is `o`, and its interval is `:`."""
    times_ns, values = _latest(past, outlook, 3)
    bottom, top = min(values.min(), outlook.lower.min()), max(values.max(), outlook.upper.max())
    moments = np.linspace(0, outlook.times_ns[-1] - times_ns[0], width)
    all_ns = np.append(times_ns, outlook.times_ns) - times_ns[0]

    def rows(ahead: Any) -> Any:
        heights = np.interp(moments, all_ns, np.append(values, ahead))
        return np.rint((top - heights) / (top - bottom or 1) * (height - 1)).astype(int)

    canvas = np.full((height, width), " ")
    row = np.arange(height)[:, None]
    canvas[(row >= rows(outlook.upper)) & (row <= rows(outlook.lower))] = ":"
    canvas[rows(outlook.mean), np.arange(width)] = np.where(moments > all_ns[len(values) - 1], "o", "*")
    labels = [words.number(level, (top - bottom) / 10) for level in (top, bottom)]
    labels[1:1] = [""] * (height - 2)
    margin = max(map(len, labels))
    return "\n".join(
        f"{label:>{margin}} |{''.join(line)}".rstrip() for label, line in zip(labels, canvas, strict=True)
    )


def _latest(past: PastReadings, outlook: Outlook, horizons: int) -> PastReadings:
    now_ns = int(past.times_ns[-1])
    start_ns = max(now_ns - horizons * (int(outlook.times_ns[-1]) - now_ns), int(past.times_ns[0]))
    return past.since(start_ns)
