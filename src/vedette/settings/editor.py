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
        closed = {"model", *(key for kind in file.part_kinds for key in kind.only_in_file)}
        self._lists = {key: (name, shape) for key, name, shape in file.lists() if key not in closed}
        self._stored = load_entries(database)
        self._lock = threading.Lock()
        apply(self.combined())

    def combined(self, file: SiteSettings | None = None, stored: Entries | None = None) -> SiteSettings:
        """Return the file's settings followed by the stored ones. Raises InputError if they don't fit."""
        file, stored = file or self.file, self._stored if stored is None else stored
        lists = {name: getattr(file, name) for name, _ in self._lists.values()}
        for (section, _), entry in stored.items():
            if section in self._lists:  # Otherwise its feature has been left out.
                name, shape = self._lists[section]
                lists[name] += (convert_settings(entry, shape),)
        site = convert_settings(stored.get(SITE, {}), SiteSettings)
        unset = {key: getattr(site, key) for key in SITE_KEYS if getattr(file, key) is None}
        return structs.replace(file, **lists, **unset)

    @property
    def in_file(self) -> list[str]:
        """Return those of the site's keys that the file sets."""
        return [key for key in SITE_KEYS if getattr(self.file, key) is not None]

    def change_site(self, changes: dict[str, Any]) -> None:
        """Check, store and apply some of the site's keys. None takes one back to its default."""
        with self._lock:
            if unknown := changes.keys() - set(SITE_KEYS):
                raise InputError(f"`{min(unknown)}` can't be set here. These can: {', '.join(SITE_KEYS)}.")
            wanted = convert_settings(changes, SiteSettings)
            for key in changes.keys() & set(self.in_file):
                if getattr(wanted, key) != getattr(self.file, key):
                    raise InputError(f"The settings file sets `{key}`, so change it there.")
            entry = self._stored.get(SITE, {}) | {key: changes[key] for key in changes.keys() - self.in_file}
            entry = {key: value for key, value in entry.items() if value is not None}
            self._change(*SITE, {**self._stored, SITE: entry})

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
        with self._lock:
            entry, (_, shape) = _with_secrets(entry, self._stored.get((section, key))), self._list(section)
            for name in getattr(shape, "only_in_file", ()):
                if entry.get(name) is not None:
                    raise InputError(
                        f"`{name}` names a file on the server, so only the settings file can give it."
                    )
            self._change(section, key, dict(sorted({**self._stored, (section, key): entry}.items())))

    def remove(self, section: str, key: str) -> None:
        with self._lock:
            if (section, key) not in self._stored:
                raise NotFoundError(f'There is no stored {section} entry "{key}".')
            self._change(section, key, {at: one for at, one in self._stored.items() if at != (section, key)})

    def replace_file(self, file: SiteSettings) -> None:
        with self._lock:
            self._apply(self.combined(file))
            self.file, self.trouble = file, None

    def _change(self, section: str, key: str, stored: Entries) -> None:
        settings = self.combined(stored=stored)
        save_entry(self._database, section, key, stored.get((section, key)))
        self._stored = stored
        self._apply(settings)

    def _list(self, section: str) -> tuple[str, type[Section]]:
        if section not in self._lists:
            raise NotFoundError(f'There are no "{section}" settings. There are: {", ".join(self._lists)}.')
        return self._lists[section]


def _with_secrets(given: Any, earlier: Any) -> Any:
    if isinstance(given, dict) and isinstance(earlier, dict):
        return {key: _with_secrets(value, earlier.get(key)) for key, value in given.items()}
    return earlier if given == HIDDEN else given
