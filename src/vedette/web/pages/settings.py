"""The settings pages. They only show: every change is a call to the API."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Annotated, Any
from zoneinfo import available_timezones

from fastapi import APIRouter, Query, Request, Response
from msgspec import structs

from vedette.alerts.settings import Channel
from vedette.core.errors import NotFoundError
from vedette.core.series import Series
from vedette.core.settings import HIDDEN, encode_settings
from vedette.core.units import System
from vedette.detect.rules.explain import describe
from vedette.detect.rules.restating import EXACT, as_shown, in_system, selected_by
from vedette.detect.rules.review import Review, in_force, review
from vedette.detect.rules.sets import SETS, RuleSet
from vedette.detect.rules.settings import Rule
from vedette.engine.services import Services
from vedette.settings.editor import SettingsEditor
from vedette.web.access import TheServices
from vedette.web.extension import Topic
from vedette.web.pages.forms import form_of, label_of, plain
from vedette.web.pages.frame import PageNumber, page, signed_in
from vedette.web.pages.roll import MOST_SUGGESTED, roll_of
from vedette.web.pages.standing import Standing, next_ids
from vedette.web.pauses import WhichPauses
from vedette.web.replies import link
from vedette.web.rules import AllSeries
from vedette.web.settings import Editor, new_key, site_in_force
from vedette.web.shell import Shell, TheShell

router = APIRouter(prefix="/settings")


_FIRST = {
    "connections": Topic("Connections", "What Vedette reads by itself", "plug"),
    "rules": Topic("Rules", "Limits that you know, tried on the history", "shield", "view"),
    "notifications": Topic("Notifications", "Who is told, and who watches Vedette", "bell"),
}
_NEXT = {
    "maintenance": Topic("Maintenance", "Times in which alerts are kept but not sent", "pause", "respond"),
    "devices": Topic("Devices and series", "Names, places, units and calibration", "chip"),
    "more": Topic("Further settings", "Everything else", "sliders"),
}
_WITHOUT_LISTS = {
    "site": Topic("This site", "Time zone, units, sensitivity and address", "sliders"),
    "users": Topic("Users", "Who can sign in", "people"),
    "tokens": Topic("Tokens", "Keys for devices and programs", "key"),
    "audit": Topic("Audit log", "Who did what, and when", "clock"),
    "account": Topic("Your account", "Your password, phone and watch", "person", "view"),
}


@dataclass
class EntryRow:
    """An entry of a list. One of the file has no key."""

    key: str | None
    title: str
    details: list[str]
    problems: list[str] = field(default_factory=list)
    state: tuple[str, str] | None = None
    """Words and their tone."""
    rule: dict[str, Any] | None = None
    channel: str | None = None


def _topics(shell: Shell) -> dict[str, Topic]:
    return _FIRST | shell.topics | _NEXT | _WITHOUT_LISTS


def in_short(rule: Rule, units: System | None = None) -> str:
    """Describe a set's rule, without all the other names and quantities that it may go by."""
    metric = rule.metrics[0].replace("?", " ")
    return describe(
        structs.replace(in_system(rule, units), metric=metric, quantity=rule.quantities[:1] or None)
    )


def channel_row(standing: Standing, key: str | None, channel: Channel) -> EntryRow:
    given = {
        name: value for name, value in encode_settings(channel).items() if name not in ("name", "severity")
    }
    row = EntryRow(
        key,
        channel.label,
        [" · ".join([f"Gets {channel.severity} and worse", *_facts(given)])],
        channel=channel.key,
    )
    if (state := standing.channel(channel.key)).trouble:
        row.state, row.problems = (
            ("Failing", "bad"),
            [f"{state.trouble} Messages waiting: {state.waiting:,}."],
        )
    return row


@router.get("", dependencies=[signed_in()])
def index(request: Request, services: TheServices, shell: TheShell, editor: Editor) -> Response:
    standing = Standing(services)
    topics = {
        name: topic
        for name, topic in _topics(shell).items()
        if name != "more" or sections_of(editor, shell, name)
    }
    failing = {
        "connections": sum(
            trouble not in (None, "starting") and name != "heartbeat"
            for _, name, trouble in set(standing.links)
        ),
        "notifications": sum(bool(standing.channel(one.key).trouble) for one in services.settings.channels),
    }
    return page(
        request,
        "settings/index.html",
        topics=topics,
        failing=failing,
        has_channels=bool(services.settings.channels),
        trouble=editor.trouble,
    )


@router.get("/edit", dependencies=[signed_in("administer")])
def edit(
    request: Request,
    services: TheServices,
    shell: TheShell,
    editor: Editor,
    section: Annotated[str, Query(alias="list")],
    key: str | None = None,
    device: str | None = None,
    metric: str | None = None,
    adding: bool = False,
) -> Response:
    """Show the form for a stored or a new entry. With `adding`, it leads on to the first reading."""
    entries, shape = dict(editor.entries(section)), editor.shapes()[section]
    if key is not None and key not in entries:
        raise NotFoundError("That entry has been removed.")
    wording, series = shell.wording_of(section), _site_series(services)
    if key is not None and shape is Rule:
        rule = dict(editor.decoded(section))[key]
        selected = selected_by(rule, services.settings.detect, series)
        entries[key] = encode_settings(as_shown(rule, selected, EXACT))
    about = {"device": device, "metric": metric}
    topic, (first, rest) = wording.topic, form_of(shape, wording)
    if shape is RuleSet:
        first[0] = replace(first[0], kind="choice", choices=list(SETS))
    return page(
        request,
        "settings/edit.html",
        section=section,
        wording=wording,
        first=first,
        rest=rest,
        is_new=key is None,
        key=new_key(services) if key is None else key,
        entry=entries[key]
        if key is not None
        else {**wording.preset, **{name: one for name, one in about.items() if one}},
        above=[("Settings", "/settings"), (_topics(shell)[topic].title, f"/settings/{topic}")],
        then=link("/add", kind=section, since=next_ids(services))
        if adding
        else wording.page or f"/settings/{topic}",
        suggested={
            "metric": sorted({one.metric for one in series})[:MOST_SUGGESTED],
            "place": sorted({one.place for one in services.settings.devices if one.place})[:MOST_SUGGESTED],
        },
        sets={
            name: (one.source, [in_short(rule, services.settings.units) for rule in one.rules])
            for name, one in SETS.items()
        },
    )


@router.get("/site", dependencies=[signed_in("administer")])
def site(request: Request, services: TheServices, editor: Editor) -> Response:
    return page(
        request,
        "settings/site.html",
        site=site_in_force(services.settings),
        in_file=editor.in_file,
        zones=sorted(available_timezones()),
    )


@router.get("/users", dependencies=[signed_in("administer")])
def users(request: Request, services: TheServices) -> Response:
    made = [token for token in services.store.tokens.all(services.clock()) if token.use == "api"]
    return page(request, "settings/users.html", users=services.store.users.all(), tokens=made)


@router.get("/tokens", dependencies=[signed_in("administer")])
def tokens(request: Request, services: TheServices) -> Response:
    names = {user.name for user in services.store.users.all()}
    return page(
        request, "settings/tokens.html", tokens=services.store.tokens.all(services.clock())[::-1], names=names
    )


@router.get("/channel", dependencies=[signed_in("administer")])
def new_channel(request: Request) -> Response:
    return page(request, "settings/channel.html")


@router.get("/account", dependencies=[signed_in()])
def account(request: Request, services: TheServices) -> Response:
    return page(request, "settings/account.html", names=[user.name for user in services.store.users.all()])


def _lists_page(name: str, topic: Topic) -> Callable[..., Response]:
    def lists(
        request: Request,
        services: TheServices,
        shell: TheShell,
        editor: Editor,
        number: PageNumber = 1,
    ) -> Response:
        lists = services.store.partitions.ask(WhichPauses()).replies.values()
        rows = _Rows(services, shell, with_rules=name == "rules")
        return page(
            request,
            "settings/lists.html",
            name=name,
            topic=topic,
            lists=[
                (
                    section,
                    shell.wording_of(section),
                    [rows.of(section, *pair) for pair in editor.decoded(section)],
                )
                for section in sections_of(editor, shell, name)
            ],
            roll=roll_of(services, number) if name == "devices" else None,
            pauses=list({pause.id: pause for own in lists for pause in own}.values()),
            missing=rows.standing.answers.missing,
            mqtt_port=request.app.state.listening.mqtt_port,
            trouble=editor.trouble,
        )

    return lists


def topic_pages(added: Mapping[str, Topic]) -> APIRouter:
    """Return the routes of the pages that show lists, with those that features have added."""
    pages = APIRouter(prefix="/settings")
    for name, topic in {**_FIRST, **added, **_NEXT}.items():
        pages.add_api_route(
            f"/{name}", _lists_page(name, topic), name=name, dependencies=[signed_in(topic.permission)]
        )
    return pages


def sections_of(editor: SettingsEditor, shell: Shell, topic: str) -> list[str]:
    return [section for section in editor.shapes() if shell.wording_of(section).topic == topic]


def _site_series(services: Services) -> list[Series]:
    return [one for own in services.store.partitions.ask(AllSeries()).replies.values() for one in own]


class _Rows:
    def __init__(self, services: Services, shell: Shell, with_rules: bool) -> None:
        self._services, self._shell, self.standing = services, shell, Standing(services)
        self._reviews: dict[tuple[str | None, str], Review] = {}
        self._series = _site_series(services) if with_rules else []
        if with_rules:
            for one in review(services.settings.detect, services.settings.rule_sets, self._series):
                self._reviews[one.rule_set, repr(one.rule)] = one

    def of(self, section: str, key: str | None, entry: Any) -> EntryRow:
        if isinstance(entry, Channel):
            return channel_row(self.standing, key, entry)
        if isinstance(entry, Rule):
            row = EntryRow(
                key,
                entry.name,
                [f"{describe(self._shown(None, entry))} · {entry.severity}"],
                rule=encode_settings(entry),
            )
            return self._reviewed(row, None, [entry])
        if isinstance(entry, RuleSet):
            details = [f"{rule.name}: {self._in_force(entry.name, rule)}" for rule in entry.rules]
            return self._reviewed(EntryRow(key, label_of(entry.name), details), entry.name, entry.rules)
        given = encode_settings(entry)
        named_by = next((name for name in ("name", "rule", "alert", "device", "hours") if name in given), "")
        row = EntryRow(
            key, given.pop(named_by, self._shell.wording_of(section).title), [" · ".join(_facts(given))]
        )
        for name, trouble in self.standing.links_of(entry):
            row.title = row.title if named_by else name
            row.state = _LINK_STATES.get(trouble, ("Failing", "bad"))
            row.problems = [] if trouble in _LINK_STATES else [str(trouble)]
        return row

    def _in_force(self, rule_set: str, rule: Rule) -> str:
        found = self._reviews.get((rule_set, repr(rule)))
        said = in_short(self._shown(rule_set, rule))
        return in_force(found, said, self._series) if found else said

    def _shown(self, rule_set: str | None, rule: Rule) -> Rule:
        found = self._reviews.get((rule_set, repr(rule)))
        if found and found.series:
            return as_shown(rule, [self._series[id_] for id_ in found.series])
        return in_system(rule, self._services.settings.units)

    def _reviewed(self, row: EntryRow, rule_set: str | None, rules: list[Rule]) -> EntryRow:
        found = [one for rule in rules if (one := self._reviews.get((rule_set, repr(rule))))]
        watched = len({id_ for one in found for id_ in one.series})
        row.state = (f"On {watched:,} series", "good") if watched else ("On no series", "warn")
        row.problems = [problem for one in found for problem in one.problems]
        return row


_LINK_STATES = {None: ("Working", "good"), "starting": ("Starting", "plain")}


def _facts(given: dict[str, Any]) -> list[str]:
    def shown(value: Any) -> str:
        if isinstance(value, dict):
            return ", ".join(value)
        if isinstance(value, list | tuple):
            return str(len(value)) if value and isinstance(value[0], dict) else ", ".join(map(plain, value))
        return plain(value)

    return [f"{label_of(name)}: {shown(value)}" for name, value in given.items() if value != HIDDEN]
