"""Tells a renamed entry of the settings from a new one, so that it keeps what belongs to it.

A settings file doesn't say what was renamed. So an entry is known by its name, or else by being like one
whose name has just gone.
"""

from collections.abc import Callable, Container, Iterable, Mapping
from itertools import chain, count
from typing import TypeVar

from msgspec import Struct, structs

from vedette.core.errors import InputError, NotFoundError
from vedette.core.series import Series
from vedette.engine.services import Services

Old = TypeVar("Old")
New = TypeVar("New")


class Named(Struct, frozen=True):
    first: str
    """What it is filed under: its first name, with a number if another had that before."""
    names: tuple[str, ...]
    """The names that it has had, with the present one last."""
    mark: str = ""
    """What it is known by when its name changes."""
    is_gone: bool = False

    @property
    def name(self) -> str:
        return self.names[-1]

    def called(self, name: str) -> "Named":
        return structs.replace(self, names=(*(one for one in self.names if one != name), name), is_gone=False)


def unused(name: str, taken: Container[str]) -> str:
    return next(one for one in chain([name], (f"{name} {n}" for n in count(2))) if one not in taken)


def paired(olds: Iterable[Old], news: Iterable[New], *tests: Callable[[Old, New], object]) -> dict[New, Old]:
    """Return the predecessor of each new one that has one. Earlier tests go first, then earlier entries."""
    left, news, found = list(olds), list(news), dict[New, Old]()
    for test in tests:
        for new in news:
            if new not in found and (old := next((one for one in left if test(one, new)), None)) is not None:
                found[new] = old
                left.remove(old)
    return found


def followed(known: Iterable[Named], marks: Mapping[str, str]) -> list[Named]:
    """Return what is known once the settings have these names and marks. Those that are gone come last."""
    known = list(known)
    earlier = paired(
        known,
        marks,
        lambda old, name: old.name == name and not old.is_gone,
        lambda old, name: old.mark == marks[name] and not old.is_gone,
        lambda old, name: old.name == name,
    )
    taken, present = {one.first for one in known}, []
    for name, mark in marks.items():
        one = earlier.get(name) or Named(unused(name, taken), ())
        taken.add(one.first)
        present.append(structs.replace(one.called(name), mark=mark))
    return present + [structs.replace(one, is_gone=True) for one in known if one not in earlier.values()]


def rename_device(services: Services, old: str, new: str) -> bool:
    """Have a device go on under a name that is not in use, and say whether it does."""
    index = services.store.series
    if index.routes.get(old) == new:
        return True
    if index.of_device(new):
        return False
    try:
        services.identity.merge_device(index.routes.get(old, old), new, is_same_sensor=True)
    except (InputError, NotFoundError):  # It has never reported, or it is another site's.
        return False
    return True


def rename_series(services: Services, old: Series, new: Series) -> bool:
    """Have a series go on under another name, and say whether it does."""
    index = services.store.series
    if (id_ := index.find(old)) is None or services.store.sites.of(old.device):
        return False
    heir = index.add(Series(*new.key, index[id_].unit), own=True)
    try:
        if heir != id_:
            services.identity.merge(id_, heir, is_same_sensor=True)
    except InputError:  # The name is that of a series in another unit.
        return False
    return True
