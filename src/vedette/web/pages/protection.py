"""Green must mean protected. These are the reasons why a quiet site may not be."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

import numpy as np

from vedette.alerts.events import IsToldElsewhere
from vedette.core import words
from vedette.core.arrays import Flags
from vedette.core.links import Links
from vedette.engine.services import Services
from vedette.web.extension import Gap, ProtectionGaps
from vedette.web.pages.survey import RuleProblem, Survey, in_order

NAMED = 4


def gaps(services: Services, links: Links, survey: Survey, stale: Flags) -> Iterator[Gap]:
    """Yield this partition's gaps. `stale` flags the devices from which nothing at all comes."""

    def about(which: Flags, title: str, text: str, remedy: tuple[str, str] | None) -> Iterator[Gap]:
        if count := int(which.sum()):
            named = tuple(survey.devices[position].named for position in np.flatnonzero(which)[:NAMED])
            yield Gap(title, text, remedy, named, count - len(named))

    if not services.is_watching:
        yield Gap("Readings are not being checked.", "The server's log has the cause.")
    channels, to_settings = services.settings.channels, ("Set up messages", "/settings/notifications")
    if any(services.events.ask(IsToldElsewhere())):
        pass
    elif not channels:
        yield Gap("Alerts reach nobody.", "They show only on this page.", to_settings)
    else:
        yield from about(~survey.heard, "Alerts of {} reach nobody.", "No channel covers:", to_settings)
        if not any(
            one.hours is None or one.hours.covers(services.clock(), services.zone) for one in channels
        ):
            yield Gap("Alerts reach nobody at this hour.", "They wait until a channel's hours begin.")
    for channel in channels:
        if (health := services.delivery.health.get(channel.key)) and health.failures:
            yield Gap(f"Messages don't reach {channel.label}.", health.cause)
    failing = [(name, trouble) for name, trouble in links.troubles() if trouble not in (None, "starting")]
    for name, trouble in failing[:NAMED]:
        yield Gap(f"A connection fails: {name}.", trouble or "", ("Connections", "/settings/connections"))
    yield from chain.from_iterable(services.events.ask(ProtectionGaps()))
    yield from about(stale, "No recent readings from {}:", "", ("Show", "/?show=stale"))
    unguarded = survey.learning & ~survey.has_rule & ~stale
    yield from about(unguarded, "Still learning, and with no limit:", "", ("Set limits", "/settings/rules"))
    if services.alerts.pauses() or services.settings.maintenance:
        paused = np.array([services.alerts.is_paused(device.name) for device in survey.devices], np.bool_)
        yield from about(paused, "Alerts are paused for {}:", "", None)
    for rule in services.settings.detect.rules:
        if owner := services.store.sites.of(rule.device or ""):
            text = f"Set it at {owner}, which judges its own devices."
            yield Gap(f'The rule "{rule.name}" raises no alert here.', text, ("Rules", "/settings/rules"))


def joined(found: Iterable[Gap]) -> list[Gap]:
    """Return the partitions' gaps as the site's: each once, and with all the devices that it concerns."""
    alike: dict[tuple[str, str], list[Gap]] = {}
    for gap in found:
        alike.setdefault((gap.title, gap.text), []).append(gap)
    return [_summed(own) if own[0].devices else own[0] for own in alike.values()]


def rule_gaps(surveyed: Sequence[tuple[list[RuleProblem], set[str]]], is_whole: bool) -> list[Gap]:
    """Take each partition's problems and applied rules. A rule lacks series only if it does so in all."""
    applied = {entry for _, own in surveyed for entry in own}
    problems = [
        problem.text
        for found, own in surveyed
        for problem in found
        if problem.entry in own or (is_whole and problem.entry not in applied)
    ]
    remedy = "Mend it", "/settings/rules"
    return [Gap("A rule has a problem.", text, remedy) for text in list(dict.fromkeys(problems))[:NAMED]]


def _summed(alike: list[Gap]) -> Gap:
    count = sum(len(gap.devices) + gap.more for gap in alike)
    named = sorted((device for gap in alike for device in gap.devices), key=in_order)[:NAMED]
    title = alike[0].title.format(words.count(count, "device"))
    return alike[0]._replace(title=title, devices=tuple(named), more=count - len(named))
