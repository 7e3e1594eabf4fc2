"""The spectrum, and below it the envelope's, with the fault frequencies marked."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from vedette.core.arrays import Floats, Floats32
from vedette.core.words import number
from vedette.signals.bearings.indicators import CHANCE_DB, DECIBELS, HARMONICS, indicators_of
from vedette.signals.bearings.spectra import TINY, Spectrum, spread_frames
from vedette.signals.specialist import Picture

_COLOURS = {"outer_race": "#d55e00", "inner_race": "#009e73", "ball": "#cc79a7", "cage": "#8a8a8a"}
_LINE = "#3b82c4"


def picture_of(latest: Floats32, rate: float, faults: Mapping[str, float]) -> Picture:
    samples = latest.astype(np.float64)
    _, _, peaks, envelope = indicators_of(samples, rate, faults)
    if envelope is None:
        return Picture("Vibration", "The latest block is silent.", {"data": [], "layout": {}})
    spectrum = Spectrum.of(spread_frames(samples, 1024, 64), rate)
    levels = 10 * np.log10((np.abs(spectrum.lines) ** 2).mean(axis=0) + TINY)
    reach_hz = max((HARMONICS + 0.2) * max(faults.values()), 50) if faults else 500
    heights = DECIBELS * envelope.heights.mean(axis=0)[: round(reach_hz / envelope.step_hz)]
    data = [
        _line("Spectrum", np.maximum(levels - levels.max(), -100)[1:], spectrum.step_hz, spectrum.step_hz),
        _line("Envelope", heights, 0, envelope.step_hz) | {"xaxis": "x2", "yaxis": "y2"},
        *(_marks(name, hertz, max(float(heights.max()), 20)) for name, hertz in faults.items()),
    ]
    layout = {
        "height": 460,
        "xaxis": {"anchor": "y", "ticksuffix": " Hz"},
        "yaxis": {"domain": [0.66, 1], "title": {"text": "Spectrum, dB"}},
        "xaxis2": {"anchor": "y2", "ticksuffix": " Hz"},
        "yaxis2": {"domain": [0, 0.54], "title": {"text": "Envelope, dB over its floor"}},
        "showlegend": bool(faults),
        "legend": {"orientation": "h"},
    }
    return Picture("Vibration", _caption(faults, peaks), {"data": data, "layout": layout})


def _caption(faults: Mapping[str, float], peaks: Mapping[str, float]) -> str:
    shown = "The latest block's spectrum, and that of its envelope, where repeated impacts show as peaks."
    if not faults:
        return f"{shown} Give the options bearing and rpm to have the fault frequencies marked."
    highest = max(faults, key=peaks.__getitem__)
    if peaks[highest] < CHANCE_DB:
        return f"{shown} None of the marked fault frequencies stands out."
    which = f"the {_spoken(highest)}, {number(faults[highest])} Hz"
    return f"{shown} That of {which}, stands out."


def _line(name: str, values: Floats, first_hz: float, step_hz: float) -> dict[str, Any]:
    drawn = {
        "x0": first_hz,
        "dx": step_hz,
        "y": values.round(1).tolist(),
        "line": {"color": _LINE, "width": 1},
    }
    return {"name": name, "mode": "lines", "showlegend": False, **drawn}


def _marks(name: str, hertz: float, height: float) -> dict[str, Any]:
    return {
        "name": f"{_spoken(name).capitalize()}, {number(hertz)} Hz",
        "mode": "lines",
        "x": [x for multiple in range(1, HARMONICS + 1) for x in (multiple * hertz, multiple * hertz, None)],
        "y": [0, height, None] * HARMONICS,
        "xaxis": "x2",
        "yaxis": "y2",
        "line": {"color": _COLOURS[name], "dash": "dot", "width": 1.5},
    }


def _spoken(name: str) -> str:
    return name.replace("_", " ")
