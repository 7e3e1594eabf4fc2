"""Panels as a Plotly figure, in plain dicts and lists. Its colours suit a light and a dark ground.

Labels use no tag but `<br>`: Plotly makes the others into inline styles, which the pages' policy forbids.
"""

import textwrap
from collections.abc import Iterator, Sequence
from itertools import pairwise, starmap
from typing import Any

import numpy as np

from vedette.charts.panels import ChartPanel
from vedette.charts.timelines import TimeAxis

Spec = dict[str, Any]

COLOURS = {
    "reading": "#2b7bd0",
    "band": "rgba(46, 184, 156, 0.32)",
    "held": "rgba(232, 89, 60, 0.17)",
    "alert": "#e0452b",
    "limit": "#c98413",
    "learning": "rgba(128, 136, 148, 0.13)",
    "grid": "rgba(128, 136, 148, 0.2)",
    "text": "#737b87",
}
_ROW_PX, _TITLE_PX, _TICKS_PX = 170, 28, 40
_GRID = {"gridcolor": COLOURS["grid"], "zeroline": False}
_X_AXIS = {**_GRID, "tickangle": 0}
_Y_AXIS = {**_GRID, "fixedrange": True, "automargin": True, "nticks": 6, "ticklabelstandoff": 6}
_MOST_STRETCHES = 1000
_LIMIT_REACH = 4
# Plotly reads tags and entities in every label, TeX between dollar signs, and %{...} in templates.
_ENTITIES = str.maketrans({character: f"&#{ord(character)};" for character in "&<>$%"})


def as_label(text: str) -> str:
    """Escape users' text, so that Plotly shows it as it is."""
    return text.translate(_ENTITIES)


def figure(panels: Sequence[ChartPanel], timeline: TimeAxis, titled: bool = True) -> Spec:
    """Return a figure with a row per panel. Each has its own labels of time, and all zoom together."""
    step_px = _TITLE_PX + _ROW_PX + _TICKS_PX
    plot_px = step_px * max(len(panels) - 1, 0) + _ROW_PX
    top_px = _TITLE_PX if titled else 8
    layout: Spec = {
        "template": {},
        "height": top_px + plot_px + _TICKS_PX,
        "margin": {"l": 56, "r": 16, "t": top_px, "b": _TICKS_PX},
        "paper_bgcolor": "rgba(0, 0, 0, 0)",
        "plot_bgcolor": "rgba(0, 0, 0, 0)",
        "font": {"family": "system-ui, sans-serif", "size": 12, "color": COLOURS["text"]},
        "hoverlabel": {"align": "left", "bgcolor": "#1c2128", "font": {"color": "#fff", "size": 13}},
        "showlegend": False,
        "shapes": [],
        "annotations": [],
    }
    data: list[Spec] = []
    for row, panel in enumerate(panels):
        number = row + 1 if row else ""
        x, y, upper_px = f"x{number}", f"y{number}", plot_px - row * step_px
        layout[f"xaxis{number}"] = {**_X_AXIS, **timeline.axis, "anchor": y, "matches": "x" if row else None}
        domain = [(upper_px - _ROW_PX) / plot_px, upper_px / plot_px]
        layout[f"yaxis{number}"] = {**_Y_AXIS, "anchor": x, "domain": domain}
        data += [{"type": "scatter", "xaxis": x, "yaxis": y, **trace} for trace in _traces(panel, timeline)]
        layout["shapes"] += [
            {"type": "path", "layer": "below", "xref": x, "yref": f"{y} domain", **shape}
            for shape in _shades(panel, timeline)
        ]
        layout["shapes"] += [{"xref": f"{x} domain", "yref": y, **line} for line in _limit_lines(panel)]
        if titled:
            layout["annotations"].append(_title(panel, y))
    return {"data": data, "layout": layout}


def _traces(panel: ChartPanel, timeline: TimeAxis) -> Iterator[Spec]:
    x, y = timeline.place(panel.times_ns), panel.values.tolist()
    yield {
        **band(panel, x),
        "name": "expected",
        "mode": "lines",
        "fill": "toself",
        "fillcolor": COLOURS["band"],
        "line": {"width": 0},
        "hoverinfo": "skip",
    }

    hover = f"%{{y:,.7~g}} {as_label(panel.series.display.unit)}<br>%{{x}}<extra></extra>"
    runs = list(pairwise([0, *np.flatnonzero(panel.after_gap).tolist(), len(x)]))
    yield {
        "x": _joined([x[start:end] for start, end in runs]),
        "y": _joined([y[start:end] for start, end in runs]),
        "name": "readings",
        "mode": "lines",
        "line": {"color": COLOURS["reading"], "width": 1.2},
        "hovertemplate": hover,
    }
    if alone := [start for start, end in runs if end - start == 1]:
        yield {
            "x": [x[position] for position in alone],
            "y": [y[position] for position in alone],
            "name": "lone readings",
            "mode": "markers",
            "marker": {"color": COLOURS["reading"], "size": 4},
            "hoverinfo": "skip",
        }

    findings = [mark.finding for mark in panel.marks]
    alerts = {
        "x": timeline.place([finding.time_ns for finding in findings]),
        "y": [mark.value for mark in panel.marks],
        "name": "alerts",
        "mode": "markers",
        "marker": {"color": COLOURS["alert"], "size": 11, "line": {"color": "#fff", "width": 1.5}},
        "cliponaxis": False,
        "hoverinfo": "text",
        "hovertext": [
            f"{timeline.name(finding.time_ns)}<br>"
            + "<br>".join(map(as_label, textwrap.wrap(finding.summary, 36)))
            for finding in findings
        ],
    }
    yield alerts
    # In Plotly, a marker over 6 pixels wide loses the pointer to the line beneath it. An unseen core wins.
    yield {**alerts, "name": "alert cores", "marker": {"size": 6, "opacity": 0}}


def band(panel: ChartPanel, x: list[Any]) -> Spec:
    """Outline each unbroken run of the band. Filling between two lines would paint across the gaps."""
    known = np.isfinite(panel.low) & np.isfinite(panel.high)
    breaks = np.flatnonzero(panel.after_gap[1:] | (known[1:] != known[:-1])) + 1
    runs = [run for run in starmap(slice, pairwise([0, *breaks.tolist(), len(x)])) if known[run].any()]
    # By way of text, so that a 32-bit 0.1 doesn't grow to 17 digits.
    low, high = (edge.astype(str).astype(float).tolist() for edge in (panel.low, panel.high))
    return {
        "x": _joined([x[run] + x[run][::-1] for run in runs]),
        "y": _joined([high[run] + low[run][::-1] for run in runs]),
    }


def _joined(runs: list[list[Any]]) -> list[Any]:
    """Join the runs with a None between them, at which Plotly breaks its line."""
    return [point for run in runs for point in (*run, None)][:-1]


def _shades(panel: ChartPanel, timeline: TimeAxis) -> Iterator[Spec]:
    if len(panel.times_ns) and panel.learned_ns > panel.times_ns[0]:
        path = _columns(timeline.place([panel.times_ns[0], panel.learned_ns]))
        yield {"name": "learning", "path": path, "fillcolor": COLOURS["learning"], "line": {"width": 0}}
    if len(panel.held_ns):
        # If there are too many, those closest together merge.
        pauses = panel.held_ns[1:, 0] - panel.held_ns[:-1, 1]
        apart = np.sort(np.argsort(-pauses)[: _MOST_STRETCHES - 1])
        starts, ends = panel.held_ns[[0, *apart + 1], 0], panel.held_ns[[*apart, -1], 1]
        path = _columns(timeline.place(np.column_stack([starts, ends]).ravel()))
        # The outline keeps a stretch visible when it is thinner than a pixel.
        outline = {"width": 1, "color": COLOURS["held"]}
        yield {"name": "held", "path": path, "fillcolor": COLOURS["held"], "line": outline}


def _limit_lines(panel: ChartPanel) -> Iterator[Spec]:
    """Yield lines for the limits near the readings. Making room for a far one would flatten them."""
    if not len(panel.values):
        return
    lowest, highest = panel.values.min(), panel.values.max()
    reach = _LIMIT_REACH * (highest - lowest) or np.inf
    for name, level in panel.limits:
        if lowest - reach <= level <= highest + reach:
            side = "top" if level >= (lowest + highest) / 2 else "bottom"
            yield {
                "type": "line",
                "name": "limit",
                "x0": 0,
                "x1": 1,
                "y0": level,
                "y1": level,
                "line": {"color": COLOURS["limit"], "width": 1.5, "dash": "dash"},
                "label": {"text": as_label(name), "textposition": "start", "yanchor": side},
            }


def _columns(edges: list[Any]) -> str:
    """Return an SVG path of full-height rectangles, in which Plotly wants "_" between date and time."""
    sides = [str(edge).replace("T", "_") for edge in edges]
    return "".join(
        f"M{left},0H{right}V1H{left}Z" for left, right in zip(sides[::2], sides[1::2], strict=True)
    )


def _title(panel: ChartPanel, axis: str) -> Spec:
    unit = f", in {as_label(panel.series.display.unit)}" if panel.series.display.unit else ""
    return {
        "text": f"{as_label(panel.series.full_caption)}{unit}",
        "font": {"size": 14, "weight": 600},
        "showarrow": False,
        "xref": "paper",
        "x": 0,
        "xanchor": "left",
        "yref": f"{axis} domain",
        "y": 1,
        "yanchor": "bottom",
    }
