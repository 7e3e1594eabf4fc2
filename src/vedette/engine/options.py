"""The options of a scan or a monitor."""

from dataclasses import replace

from msgspec import structs

from vedette.core.errors import InputError
from vedette.core.patterns import fits
from vedette.core.series_index import SeriesIndex
from vedette.core.table import Table
from vedette.core.zones import find_zone
from vedette.detect.rules.review import review
from vedette.detect.rules.states import TestedStates
from vedette.detect.settings import DetectSettings, Watch
from vedette.settings.site import SiteSettings


def settings_for(sensitivity: float, timezone: str | None, when: str | None, pinned: bool) -> DetectSettings:
    if not 0 <= sensitivity <= 1:
        raise InputError(f"The sensitivity must be from 0 to 1, not {sensitivity}.")
    watch = (Watch(when=when, pinned=pinned),) if when or pinned else ()
    return DetectSettings(float(sensitivity), find_zone(timezone).key, watch)


def with_rules(
    table: Table, settings: DetectSettings, site: SiteSettings, device: str
) -> tuple[Table, DetectSettings]:
    """Apply a site's rules, groups and units to a file. The rules' problems become notes on the table.

    A file that names no devices is `device`'s if a rule is about that one. If none is, every rule applies.
    """
    notes = list(table.notes)
    patterns = {rule.device for rule in site.detect.rules if rule.device} - {"*"}
    if patterns and not any(one.device for one in table.series):
        if any(fits(device, pattern) for pattern in patterns):
            table = table.of_device(device)
        else:
            notes.append(
                f'No rule is about a device called "{device}", so all are applied, whatever their device.'
            )
    table = replace(table, series=[site.shown(one) for one in table.series])
    told = tuple(
        Watch(device=one.device, metric=one.metric, group=one.group, quantity=one.quantity)
        for one in site.detect.watch
        if one.group or one.quantity
    )
    settings = structs.replace(settings, watch=told + settings.watch, rules=site.detect.rules)
    index = SeriesIndex(table.series)
    TestedStates(settings).give_series(table.states, index)
    reviews = review(settings, site.rule_sets, list(index))
    notes += [f'Rule "{entry.rule.name}": {problem}' for entry in reviews for problem in entry.problems]
    return replace(table, notes=notes), settings
