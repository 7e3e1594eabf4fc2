"""The settings: those of the file, and those made through the API, as one. None are needed."""

import difflib
import os
import re
import threading
import tomllib
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Annotated, Any, get_args

import msgspec
from msgspec import inspect, structs

from vedette.connect.computer import Computer, ComputerSettings
from vedette.connect.heartbeat import Heartbeat, HeartbeatSettings
from vedette.connect.link import Link
from vedette.connect.supervisor import Wanted
from vedette.connect.tls import TlsSettings
from vedette.core.errors import InputError, NotFoundError
from vedette.core.settings import HIDDEN, Section, decode_settings, encode_settings
from vedette.core.zones import find_zone
from vedette.detect.rules.settings import Rule
from vedette.detect.settings import Sensitivity
from vedette.engine.settings import DeviceSettings, SeriesSettings, SiteSettings
from vedette.engine.site import Site
from vedette.respond.settings import Channel, Maintenance
from vedette.store.database import Database
from vedette.store.settings import Entries, load_entries, save_entry


class Config(Section, frozen=True):
    timezone: str | None = None
    sensitivity: Sensitivity = 0.5
    public_url: Annotated[str, msgspec.Meta(pattern=r"^https?://[^\s,;]+$")] | None = None
    tls: TlsSettings | None = None
    series: tuple[SeriesSettings, ...] = ()
    device: tuple[DeviceSettings, ...] = ()
    notify: tuple[Channel, ...] = ()
    maintenance: tuple[Maintenance, ...] = ()
    rule: tuple[Rule, ...] = ()

    heartbeat: tuple[HeartbeatSettings, ...] = ()
    computer: tuple[ComputerSettings, ...] = ()

    def __post_init__(self) -> None:
        find_zone(self.timezone)

    @property
    def site(self) -> SiteSettings:
        return SiteSettings(
            self.sensitivity,
            find_zone(self.timezone).key,
            self.series,
            self.device,
            self.notify,
            self.maintenance,
            self.public_url,
            self.rule,
        )

    def links(self, site: Site) -> Wanted:
        kinds: list[tuple[tuple[Section, ...], Callable[[Site, Any], Link]]] = [
            (self.computer, Computer),
            (self.heartbeat, Heartbeat),
        ]
        return {entry: partial(link, site, entry) for entries, link in kinds for entry in entries}


_LISTS: dict[str, type[Section]] = {
    field.name: get_args(field.type)[0] for field in structs.fields(Config) if field.default == ()
}


def load_config(path: Path | None) -> Config:
    if path is None:
        return Config()
    try:
        config: Config = _convert(_expand(tomllib.loads(path.read_text("utf-8-sig"))), Config)
    except (tomllib.TOMLDecodeError, UnicodeDecodeError, InputError) as error:
        raise InputError(f"{path}: {error}") from error
    return config


class Settings:
    """The file's settings, followed by the stored ones. Usable from any thread."""

    def __init__(self, file: Config, database: Database) -> None:
        self._file = file
        self._database = database
        self._stored = load_entries(database)
        self._lock = threading.Lock()
        self.current = _combined(file, self._stored)
        self.listeners: list[Callable[[Config], None]] = []

    def entries(self, section: str) -> list[tuple[str | None, dict[str, Any]]]:
        shape = _shape(section)
        in_file = [(None, entry) for entry in getattr(self._file, section)]
        stored = [
            (key, _convert(entry, shape))
            for (within, key), entry in self._stored.items()
            if within == section
        ]
        return [(key, encode_settings(entry)) for key, entry in [*in_file, *stored]]

    def put(self, section: str, key: str, entry: dict[str, Any]) -> None:
        with self._lock:
            entry = _with_secrets(entry, self._stored.get((section, key)))
            _convert(entry, _shape(section))
            stored = dict(sorted({**self._stored, (section, key): entry}.items()))
            config = _combined(self._file, stored)
            save_entry(self._database, section, key, entry)
            self._apply(config, stored)

    def remove(self, section: str, key: str) -> None:
        with self._lock:
            if (section, key) not in self._stored:
                raise NotFoundError(f'There is no stored {section} entry "{key}".')
            stored = {place: entry for place, entry in self._stored.items() if place != (section, key)}
            config = _combined(self._file, stored)
            save_entry(self._database, section, key, None)
            self._apply(config, stored)

    def _apply(self, config: Config, stored: Entries) -> None:
        self.current, self._stored = config, stored
        for listener in self.listeners:
            listener(config)


def _shape(section: str) -> type[Section]:
    if section not in _LISTS:
        raise NotFoundError(f'There are no "{section}" settings. There are: {", ".join(_LISTS)}.')
    return _LISTS[section]


def _combined(file: Config, stored: Entries) -> Config:
    lists = {section: list(getattr(file, section)) for section in _LISTS}
    for (section, _), entry in stored.items():
        lists[section].append(_convert(entry, _LISTS[section]))
    return structs.replace(file, **{section: tuple(entries) for section, entries in lists.items()})


def _with_secrets(given: Any, earlier: Any) -> Any:
    if isinstance(given, dict) and isinstance(earlier, dict):
        return {key: _with_secrets(value, earlier.get(key)) for key, value in given.items()}
    return earlier if given == HIDDEN else given


def _expand(given: Any) -> Any:
    """`${NAME}` stands for an environment variable. Only in the file: the API must not read them out."""

    def variable(name: re.Match[str]) -> str:
        if name[1] not in os.environ:
            raise InputError(f"the environment variable {name[1]} is not set")
        return os.environ[name[1]]

    if isinstance(given, dict):
        return {key: _expand(value) for key, value in given.items()}
    if isinstance(given, list):
        return [_expand(value) for value in given]
    return re.sub(r"\$\{(\w+)}", variable, given) if isinstance(given, str) else given


def _convert(given: dict[str, Any], shape: type[Section]) -> Any:
    try:
        return decode_settings(given, shape)
    except msgspec.ValidationError as error:
        unknown = re.search(r"unknown field `(.+?)`", str(error))
        keys = _keys(inspect.type_info(shape))
        close = difflib.get_close_matches(unknown[1], keys - {unknown[1]}, n=1) if unknown else []
        raise InputError(f'{error}. Did you mean "{close[0]}"?' if close else str(error)) from error


def _keys(type_: inspect.Type) -> set[str]:
    """Every key that may stand in a table of this type, at any depth."""
    match type_:
        case inspect.StructType(fields=fields):
            return {field.encode_name for field in fields}.union(*(_keys(field.type) for field in fields))
        case inspect.CollectionType(item_type=item_type):
            return _keys(item_type)
        case inspect.UnionType(types=types):
            return set().union(*map(_keys, types))
    return set()
