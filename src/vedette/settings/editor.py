"""The settings of the file and those made through the API, as one, and the changes to the latter."""

import threading
from collections.abc import Callable
from typing import Any

from msgspec import structs

from vedette.core.errors import InputError, NotFoundError
from vedette.core.settings import HIDDEN, Section, encode_settings
from vedette.formats.settings import convert_settings
from vedette.settings.site import SiteSettings
from vedette.store.database import Database
from vedette.store.settings import SITE, Entries, load_entries, save_entry

SITE_KEYS = "timezone", "units", "sensitivity", "public_url", "retention"
"""The keys at the top of the file that can also be set through the API, unless the file sets them."""


Entry = dict[str, Any]
Edit = Callable[[Entry | None], Entry | None]
"""Is given an entry as it is stored at that moment, and returns what takes its place."""


def combined(file: SiteSettings, stored: Entries) -> SiteSettings:
    """Return the file's settings followed by the stored ones. Raises InputError if they don't fit."""
    editable = _editable(file)
    lists = {name: getattr(file, name) for name, _ in editable.values()}
    for (section, _), entry in stored.items():
        if section in editable:  # Otherwise its feature has been left out.
            name, shape = editable[section]
            lists[name] += (convert_settings(entry, shape),)
    site = convert_settings(stored.get(SITE, {}), SiteSettings)
    unset = {key: getattr(site, key) for key in SITE_KEYS if getattr(file, key) is None}
    return structs.replace(file, **lists, **unset)


def edited(stored: Entries, at: tuple[str, str], edit: Edit) -> Entries:
    """Return the entries after an edit, in the order of their keys, which is that in which they apply."""
    entries = sorted({**stored, at: edit(stored.get(at))}.items())
    return {key: entry for key, entry in entries if entry is not None}


class SettingsEditor:
    """The file's entries come first, and can't be changed here. Usable from any thread."""

    def __init__(
        self, file: SiteSettings, database: Database, apply: Callable[[SiteSettings], object] = lambda _: None
    ) -> None:
        """`apply` is given the settings now, and again after each change."""
        self.file = file
        self.trouble: str | None = None
        """Why the file as it now stands is not in force, if it isn't."""
        self._database, self._apply = database, apply
        self._lists = _editable(file)
        self._stored = load_entries(database)
        self._lock = threading.Lock()
        apply(self.combined())

    def combined(self) -> SiteSettings:
        return combined(self.file, self._stored)

    @property
    def in_file(self) -> list[str]:
        """Return those of the site's keys that the file sets."""
        return [key for key in SITE_KEYS if getattr(self.file, key) is not None]

    def change_site(self, changes: dict[str, Any]) -> None:
        """Check, store and apply some of the site's keys. None takes one back to its default."""
        if unknown := changes.keys() - set(SITE_KEYS):
            raise InputError(f"`{min(unknown)}` can't be set here. These can: {', '.join(SITE_KEYS)}.")
        wanted = convert_settings(changes, SiteSettings)

        def edit(earlier: Entry | None) -> Entry:
            for key in changes.keys() & set(self.in_file):
                if getattr(wanted, key) != getattr(self.file, key):
                    raise InputError(f"The settings file sets `{key}`, so change it there.")
            entry = (earlier or {}) | {key: changes[key] for key in changes.keys() - self.in_file}
            return {key: value for key, value in entry.items() if value is not None}

        self._change(SITE, edit)

    def shapes(self) -> dict[str, type[Section]]:
        """Return each list's key, and what its entries are."""
        return {key: shape for key, (_, shape) in self._lists.items()}

    def decoded(self, section: str) -> list[tuple[str | None, Any]]:
        """Return each entry of a list with its key, which is None for those of the file."""
        name, shape = self._list(section)
        stored = [
            (key, convert_settings(entry, shape))
            for (within, key), entry in self._stored.items()
            if within == section
        ]
        return [*((None, entry) for entry in getattr(self.file, name)), *stored]

    def entries(self, section: str) -> list[tuple[str | None, dict[str, Any]]]:
        """Return each entry of a list and its key, as plain values with secrets hidden."""
        return [(key, encode_settings(entry)) for key, entry in self.decoded(section)]

    def put(self, section: str, key: str, entry: dict[str, Any]) -> None:
        """Check, store and apply an entry. A secret that is still hidden keeps its value."""
        for name in getattr(self._list(section)[1], "only_in_file", ()):
            if entry.get(name) is not None:
                raise InputError(
                    f"`{name}` names a file on the server, so only the settings file can give it."
                )
        self._change((section, key), lambda earlier: _with_secrets(entry, earlier))

    def remove(self, section: str, key: str) -> None:
        def edit(earlier: Entry | None) -> None:
            if earlier is None:
                raise NotFoundError(f'There is no stored {section} entry "{key}".')

        self._change((section, key), edit)

    def replace_file(self, file: SiteSettings) -> None:
        with self._lock:
            self._apply(combined(file, self._stored))
            self.file, self.trouble = file, None

    def _change(self, at: tuple[str, str], edit: Edit) -> None:
        with self._lock:
            stored = edited(self._stored, at, edit)
            settings = combined(self.file, stored)
            save_entry(self._database, *at, stored.get(at))
            self._stored = stored
            self._apply(settings)

    def _list(self, section: str) -> tuple[str, type[Section]]:
        if section not in self._lists:
            raise NotFoundError(f'There are no "{section}" settings. There are: {", ".join(self._lists)}.')
        return self._lists[section]


def _editable(file: SiteSettings) -> dict[str, tuple[str, type[Section]]]:
    """Return the attribute and the shape of each list that is not for the file alone, by its key."""
    closed = {"model", *(key for kind in file.part_kinds for key in kind.only_in_file)}
    return {key: (name, shape) for key, name, shape in file.lists() if key not in closed}


def _with_secrets(given: Any, earlier: Any) -> Any:
    if isinstance(given, dict) and isinstance(earlier, dict):
        return {key: _with_secrets(value, earlier.get(key)) for key, value in given.items()}
    return earlier if given == HIDDEN else given
