"""Checks on the names by which settings and requests refer to things."""

import itertools
from collections import Counter
from collections.abc import Collection, Container, Hashable, Iterable
from difflib import get_close_matches

from vedette.core.errors import InputError


def check_known(who: str, what: str, name: str, known: Collection[str]) -> None:
    if name not in known:
        close = get_close_matches(name, known, 1)
        hint = (
            f'Did you mean "{close[0]}"?' if close else f"Known: {', '.join(sorted(known)[:12]) or 'none'}."
        )
        raise InputError(f'{who} names the {what} "{name}", but there is no such {what}. {hint}')


def check_distinct(names: Iterable[Hashable], clash: str) -> None:
    """Raise InputError if a name repeats. `clash` is a sentence, which may have {name} and {count}."""
    for name, count in Counter(names).items():
        if count > 1:
            raise InputError(f"{clash.format(name=name, count=count)} Give each a name of its own.")


def unused(name: str, taken: Container[str]) -> str:
    """Return the name, with a number after it if it is taken."""
    numbered = (f"{name} {number}" for number in itertools.count(2))
    return next(one for one in itertools.chain([name], numbered) if one not in taken)
