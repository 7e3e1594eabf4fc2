"""Rules and their breaches in words."""

import math

from vedette.core import words
from vedette.core.series import Series
from vedette.core.units import Display
from vedette.detect.rules.limits import limits_of
from vedette.detect.rules.restating import as_shown
from vedette.detect.rules.settings import Condition, Rule


def breach(rule: Rule, part: int, series: Series, value: float, text: str, span_ns: int, late: bool) -> str:
    """`value` is what the condition tested: a reading, a mean or a change. `text` is the state, if any."""
    condition, verb = rule.conditions[part], "was" if late else "is"
    limits, display = (
        limits_of(condition, series.unit),
        series.display if series.unit else Display(condition.unit),
    )
    display = display.of_differences if condition.within else display
    limit = limits.high if value > limits.high else limits.low

    def amount(number: float) -> str:
        return words.quantity(number, display, abs(value - limit))

    label = series.label
    if condition.state is not None and value == 1 and " is " in (series.title or series.metric):
        label, _, state = label.rpartition(" is ")  # The name says it already, as "door is open" does.
        said = f"{verb} {state}"
    elif isinstance(condition.is_, str):
        said = f"{verb} {condition.is_}"
    elif condition.state is not None:
        said = f"{verb} {text or _state(value, like=condition.state)}"
        said += "" if condition.is_not is None else f", not {_state(condition.is_not)}"
    elif condition.within:
        said = f"{'rose' if value > 0 else 'fell'} by {amount(abs(value))} within "
        said += f"{words.duration(condition.within.ns)}, more than the limit of {amount(abs(limit))}"
    else:
        said = f"{verb} {amount(value)}"
        said += f" on average over {words.duration(condition.mean.ns)}" if condition.mean else ""
        if limits.inverted:
            said += f", between {amount(limits.low)} and {amount(limits.high)}"
        else:
            said += f", {'above' if value > limit else 'below'} the limit of {amount(limit)}"
    if span_ns:
        said += f"{'' if ', ' in said else ','} for {words.duration(span_ns)}"
    if rule.and_:
        others = (as_shown(one, [series]) if one.unit and series.display_unit else one for one in rule.and_)
        said += f", while {' and '.join(map(_test, others))}"
    return f"{label} {said}." + (" That is from readings that came late." if late else "")


def evidence(condition: Condition, series: Series, value: float) -> dict[str, float]:
    limits = limits_of(condition, series.unit)
    if limits.on_state:
        return {}
    if condition.within:
        numbers = {"change": value}
    else:
        numbers = {"value": value} | ({} if limits.inverted else {"low": limits.low, "high": limits.high})
    return {name: number for name, number in numbers.items() if math.isfinite(number)}


def staleness(rule: Rule, series: Series, silent_ns: int) -> str:
    silent = words.duration(silent_ns)
    return f'{series.label} has sent nothing for {silent}, so "{rule.name}" can\'t be checked.'


def withdrawal(name: str, series: Series, still_exists: bool) -> str:
    what = f"no longer applies to {series.name}" if still_exists else "was removed"
    return f'The rule "{name}" {what}. That does not mean that things are back to normal.'


def loosening(name: str) -> str:
    return f'The settings changed, so that "{name}" no longer holds. The readings themselves did not recover.'


def describe(rule: Rule) -> str:
    """Describe a rule, as in "freezer-* temperature is above -12 for 10 minutes"."""
    said = (" or " if rule.or_ else " and ").join(map(_test, rule.conditions))
    said += f" for {words.duration(rule.for_.ns)}" if rule.for_ and rule.for_.ns else ""
    return said + (f", during {rule.during}" if rule.during else "")


def subject(condition: Condition) -> str:
    metrics = condition.metrics
    metric = " or ".join(metrics) if len(metrics) < 3 else f"{metrics[0]} (or {len(metrics) - 1} other names)"
    if quantity := " or ".join(condition.quantities):
        metric = quantity if metric == "*" else f"{metric} ({quantity})"
    names = [condition.device if condition.device != "*" else None, metric]
    names += [f"{key}={text}" for key, text in condition.tags.items()]
    return " ".join(filter(None, names)) + (f" in the group {condition.group}" if condition.group else "")


def _test(condition: Condition) -> str:
    def either(**limits: float | None) -> str:
        return " or ".join(
            f"{word.replace('_', ' ')} {limit:.12g} {condition.unit}".rstrip()
            for word, limit in limits.items()
            if limit is not None
        )

    if condition.state is not None:
        said = f"is {'not ' * (condition.is_ is None)}{_state(condition.state)}"
    elif condition.within:
        said = either(rises_by_over=condition.rises, falls_by_over=condition.falls)
        said += f" within {words.duration(condition.within.ns)}"
    elif condition.inside:
        said = f"is between {condition.inside[0]:.12g} {either(**{'and': condition.inside[1]})}"
    else:
        said = f"is {either(below=condition.below, above=condition.above)}"
    said += f" on average over {words.duration(condition.mean.ns)}" if condition.mean else ""
    return f"{subject(condition)} {said}"


def _state(state: str | float, like: object = None) -> str:
    if isinstance(state, str):
        return state
    if isinstance(state, bool) or (isinstance(like, bool) and state in (0, 1)):
        return "true" if state else "false"
    return f"{state:.12g}"
