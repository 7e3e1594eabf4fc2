"""The functions of InfluxQL, and what each one takes."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from vedette.core.arrays import Floats
from vedette.core.errors import InputError
from vedette.features.influxql.syntax import Call, Constant, Duration, Name, Node, UnsupportedError


class Takes(NamedTuple):
    """What follows a function's first argument."""

    words: str
    fits: Callable[[Node], bool] = lambda node: False
    is_optional: bool = True


def _number(node: Node) -> float:
    return node.value if isinstance(node, Constant) and not isinstance(node.value, str) else np.nan


def _is_count(node: Node) -> bool:
    return 0 < _number(node) < 1e9 and _number(node) % 1 == 0


_NOTHING = Takes("one argument")
_UNIT = Takes("a field and perhaps a duration", lambda node: isinstance(node, Duration) and node.ns > 0)
_COUNT = Takes("a field and a whole number", _is_count, False)
_PERCENT = Takes("a field and a number from 0 to 100", lambda node: 0 <= _number(node) <= 100, False)
_OPERAND = Takes("two arguments", lambda node: True, False)

SELECTORS = dict.fromkeys(("first", "last", "min", "max"), _NOTHING)
SELECTORS |= {"percentile": _PERCENT, "top": _COUNT, "bottom": _COUNT}
AGGREGATES = dict.fromkeys(
    ("count", "distinct", "mean", "median", "mode", "spread", "stddev", "sum"), _NOTHING
)
AGGREGATES |= {"integral": _UNIT} | SELECTORS
TRANSFORMATIONS = dict.fromkeys(("derivative", "non_negative_derivative", "elapsed"), _UNIT)
TRANSFORMATIONS |= dict.fromkeys(("difference", "non_negative_difference", "cumulative_sum"), _NOTHING)
TRANSFORMATIONS |= {"moving_average": _COUNT}
MATHEMATICS: dict[str, Callable[..., Floats]] = {
    **{
        name: getattr(np, name)
        for name in ["abs", "sin", "cos", "tan", "exp", "log2", "log10", "sqrt", "floor", "ceil"]
    },
    **{f"a{name}": getattr(np, f"arc{name}") for name in ("sin", "cos", "tan", "tan2")},
    "ln": np.log,
    "log": lambda values, base: np.log(values) / np.log(base),
    "pow": np.power,
    "round": lambda values: np.trunc(values + np.copysign(0.5, values)),
}

SEVERAL_ROWS = ("top", "bottom", "distinct")
OF_ANY_KIND = ("count", "distinct", "first", "last", "mode", "elapsed")
"""These take texts too."""
GIVE_FLOATS = ("mean", "median", "stddev", "integral")

_TAKES = AGGREGATES | TRANSFORMATIONS | dict.fromkeys(MATHEMATICS, _NOTHING)
_TAKES |= dict.fromkeys(("atan2", "log", "pow"), _OPERAND)


def check(call: Call) -> None:
    """Raise InputError unless there is such a function, and its further arguments are right."""
    if call.function not in _TAKES:
        raise UnsupportedError(f"the function {call.function}()")
    takes = _TAKES[call.function]
    match call.arguments:
        case (_,) if takes.is_optional:
            return
        case (_, second) if takes.fits(second):
            return
        case (_, Name(), *_, Constant()) if call.function in ("top", "bottom"):
            raise UnsupportedError(f"tags in {call.function}()")
    raise InputError(f"{call.function}() takes {takes.words}.")


def setting(call: Call, otherwise: float = 0) -> float:
    """Return a checked call's second argument, with a duration in nanoseconds."""
    second = call.arguments[-1] if len(call.arguments) > 1 else Constant(otherwise)
    return second.ns if isinstance(second, Duration) else _number(second)
