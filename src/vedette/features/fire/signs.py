"""The signs of fire in one node's readings. None of them is a fire by itself."""

import numpy as np

from vedette.core.arrays import Floats, Ids, Ints, Row, Structs
from vedette.core.kernels import borrowing, kernel
from vedette.core.times import HOUR, MINUTE
from vedette.learn.live.frames import NEVER

TEMPERATURE, HUMIDITY, SMOKE_LEVEL, MONOXIDE_LEVEL = range(4)
"""A node's inputs."""
DRY, HOT, RISING, SMOKE, MONOXIDE, DANGER = (1 << bit for bit in range(6))
"""DRY is the extreme danger class. DANGER is the class that the user wants to hear of, once it has lasted."""

DANGER_CLASSES = {"extreme": 2.0, "high": 2.5, "moderate": 4.0, "low": np.inf}
"""The Ångström index below which each holds (Chandler et al., Fire in Forestry, 1983)."""
_EXTREME = DANGER_CLASSES["extreme"]
_DANGER_LASTS = 10 * MINUTE
_HUMIDITY_HOLDS = HOUR
_STEAM = 40.0
"""Air that is hot enough for the extreme class, and still this humid, was heated by steam."""
# Weather, heating and defrosting stay under 3 °C a minute. Rate-of-rise heat detectors trip at about 8.
_ORDINARY_RISE = 3 / MINUTE
_TELLING_RISE = 8.0
_MONOXIDE_PPM = 50.0

STATE = np.dtype(
    [
        ("time_ns", np.int64),
        ("value", np.float64),
        ("signs", np.int64),
        # For temperatures, whose `value` is the median of the last three readings:
        ("count", np.int64),
        ("last", np.float64),
        ("before", np.float64),
        ("step_ns", np.float64),
        ("floor", np.float64),  # Where it would be, had it risen no faster than is ordinary.
        ("safe_ns", np.int64),
    ],
    align=True,
)
LIMITS = np.dtype([("danger", np.float64), ("hot", np.float64), ("smoke", np.float64)], align=True)


def angstrom_index(celsius: Floats, humidity: Floats) -> Floats:
    """Return the Ångström index. The lower it is, the more readily things burn."""
    return humidity / 20 + (27 - celsius) / 10


_index = borrowing(angstrom_index)


@borrowing
def _heat_signs(own: Row, limits: Row, now_ns: int, celsius: float, humidity: float) -> int:
    """The median of three readings is judged, so that no single glitch, up or down, is a sign."""
    step_ns = float(now_ns) - float(own.time_ns)
    own.value = max(min(celsius, own.last), min(max(celsius, own.last), own.before))
    own.floor = min(own.value, own.floor + _ORDINARY_RISE * max(step_ns, own.step_ns))
    own.before, own.last, own.step_ns = own.last, celsius, step_ns
    own.count += 1
    if own.count <= 3:
        own.floor, own.safe_ns = own.value, now_ns
        return 0
    # Each sign ends further back than it begins, so that it doesn't flicker.
    index, held = _index(own.value, humidity), own.signs  # type: ignore[arg-type]
    if index >= limits.danger + (1.0 if held & DANGER else 0.0):
        own.safe_ns = now_ns
    signs = DANGER if now_ns - own.safe_ns >= _DANGER_LASTS else 0
    is_dry = index < _EXTREME + (0.2 if held & DRY else 0.0) and humidity < _STEAM
    signs |= DRY if is_dry else 0
    signs |= HOT if own.value >= limits.hot - (10.0 if held & HOT else 0.0) else 0
    signs |= RISING if own.value - own.floor >= (1.0 if held & RISING else _TELLING_RISE) else 0
    return signs


@kernel
def next_change(
    state: Structs,
    inputs: Ids,
    limits: Structs,
    nodes: Ids,
    series: Ids,
    times_ns: Ints,
    values: Floats,
    start: int,
) -> int:
    """Take in readings from `start` up to the first that changes a sign. Gives its place, or the length."""
    for i in range(start, len(series)):
        own, node, now_ns, value = state[series[i]], nodes[i], times_ns[i], values[i]
        if now_ns <= own.time_ns:
            continue
        signs = 0
        if series[i] == inputs[node, TEMPERATURE]:
            id_ = inputs[node, HUMIDITY]
            known = id_ >= 0 and state[id_].time_ns >= now_ns - _HUMIDITY_HOLDS
            # Without a humidity, only what would be dangerous in saturated air counts.
            humidity = state[id_].value if known and 0 < state[id_].value <= 100 else 100.0
            signs = _heat_signs(own, limits[node], now_ns, value, humidity)
        else:
            own.value = value
            if series[i] == inputs[node, SMOKE_LEVEL]:
                is_switch = np.isnan(limits[node].smoke)
                signs = SMOKE if (value == 1 if is_switch else value > limits[node].smoke) else 0
            elif series[i] == inputs[node, MONOXIDE_LEVEL]:
                signs = MONOXIDE if value >= _MONOXIDE_PPM * (0.5 if own.signs else 1.0) else 0
        own.time_ns = now_ns
        if signs != own.signs:
            own.signs = signs
            return i
    return len(series)


INITIAL = {"time_ns": NEVER}
