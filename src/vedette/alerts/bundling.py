"""What a channel is sent next. Urgent messages overtake, and a queue that has built up is no storm."""

from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from itertools import takewhile

from msgspec import structs

from vedette.alerts import wording
from vedette.core.findings import rank
from vedette.core.incident import Notice
from vedette.core.times import MINUTE

LATE = 2 * MINUTE
MOST_LATE_MESSAGES = 2
LONGEST_LIST = 12

_ENDINGS = ("clear", "withdrawn")


def untried(waiting: Mapping[int, Notice], tried: Sequence[int]) -> dict[int, Notice]:
    """Return the notices that may pass the ones that have failed. An ending never passes what it ends."""
    failed, passing = set(tried), {}
    passed: set[int | str] = set()
    for id_, notice in waiting.items():
        if id_ in failed or (notice.kind in _ENDINGS and passed & _subjects(notice)):
            passed |= _subjects(notice) if notice.kind not in _ENDINGS else set()
        else:
            passing[id_] = notice
    return passing


def next_retries(waiting: Mapping[int, Notice], tried: Sequence[int]) -> list[int]:
    """Return the most urgent notice, and the one that failed longest ago of those that may go first."""
    others = (id_ for id_ in tried if id_ in waiting and id_ in untried(waiting, list(set(tried) - {id_})))
    most_urgent = max(waiting, key=lambda id_: _urgency(waiting[id_]))
    return list(dict.fromkeys([most_urgent, next(others, next(iter(waiting)))]))


def outdated(waiting: Mapping[int, Notice], is_gone: Callable[[int], bool]) -> list[int]:
    """Return the all-clears that no longer hold: there is trouble again, or their series is gone."""
    raised: set[int | str] = set()
    found = []
    for id_, notice in reversed(list(waiting.items())):
        if notice.kind not in _ENDINGS:
            raised |= _subjects(notice)
        elif notice.kind == "clear" and (raised & _subjects(notice) or any(map(is_gone, notice.series))):
            found.append(id_)
    return found


def next_message(
    waiting: Mapping[int, Notice], now_ns: int, fits: Callable[[Notice], bool] = lambda _: True
) -> tuple[list[int], Notice]:
    """What one channel is to be sent next, and which of its waiting notices that settles.

    A list ends before it would be cut, and the rest wait for the next one.
    """
    # A drill's messages wait for the real ones, and never go as one with them. A report goes whole.
    if not (real := {id_: one for id_, one in waiting.items() if not (one.drill or one.is_report)}):
        return [first_id := next(iter(waiting))], waiting[first_id]
    waiting = real
    late = {id_: one for id_, one in waiting.items() if one.catching_up or now_ns - one.created_ns > LATE}
    first_id, first = max(waiting.items(), key=lambda entry: _urgency(entry[1]))
    if first_id not in late or len(late) <= MOST_LATE_MESSAGES:
        return [first_id], first
    notices = _current(late.values())
    over = {notice.incident: place for place, notice in enumerate(notices) if notice.kind == "clear"}
    # What still holds goes first, and an all-clear never goes in an earlier list than what it ends.
    notices.sort(key=lambda one: (over.get(one.incident, -1), one.kind == "clear", -_urgency(one)))
    count = min(len(notices), LONGEST_LIST)
    while not fits(message := _as_list(notices[:count], over)) and count > 1:
        count -= 1
    left = set(map(id, notices[count:]))
    listed = {notice.incident for notice in notices[:count]}
    return [id_ for id_, one in late.items() if one.incident in listed and id(one) not in left], message


def latest_word(waiting: Mapping[int, Notice], first: int) -> tuple[list[int], Notice]:
    """Return one message, the worst at the top, for an incident that grew while its first one was held."""
    incident = waiting[first].incident
    own = [id_ for id_, one in waiting.items() if one.incident == incident]
    ids = list(takewhile(lambda id_: waiting[id_].kind == "alert", own)) or [first]
    notices = sorted(_current(waiting[id_] for id_ in ids), key=lambda notice: -rank(notice.severity))
    lines = dict.fromkeys(line for notice in notices for line in notice.body.splitlines())
    return ids, structs.replace(notices[0], body="\n".join(lines))


def _as_list(notices: Sequence[Notice], over: Container[str | None]) -> Notice:
    """What still holds is at the top, worst first. If nothing does, an all-clear is."""
    notices = sorted(notices, key=lambda one: (one.incident in over, one.kind != "clear", -_urgency(one)))
    if len(notices) == 1:
        return notices[0]
    title, body = wording.bundle(notices)
    return structs.replace(notices[0], title=title, body=body)


def _urgency(notice: Notice) -> int:
    return rank("minor" if notice.kind in _ENDINGS else notice.severity)


def _subjects(notice: Notice) -> set[int | str]:
    return {*notice.series, *filter(None, [notice.incident])}


def _current(notices: Iterable[Notice]) -> list[Notice]:
    """Drop the notices that a later one outdates: an all-clear, or a message that names all they do."""
    by_incident: dict[str | int, list[Notice]] = {}
    for number, notice in enumerate(notices):
        own = by_incident.setdefault(notice.incident or number, [])
        if notice.kind == "clear":
            own[:] = [one for one in own if set(one.series) - set(notice.series)]
        else:
            own[:] = [one for one in own if set(one.alerts) - set(notice.alerts)]
        own.append(notice)
    return [notice for own in by_incident.values() for notice in own]
