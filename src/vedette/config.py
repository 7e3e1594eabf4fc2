"""The settings file. None is needed."""

import difflib
import re
import tomllib
from pathlib import Path

import msgspec
from msgspec import Struct

from vedette.core.errors import InputError
from vedette.core.zones import find_zone
from vedette.detect.settings import DetectSettings, Sensitivity, Watch


class Config(Struct, frozen=True, forbid_unknown_fields=True):
    timezone: str | None = None
    sensitivity: Sensitivity = 0.5
    watch: tuple[Watch, ...] = ()

    @property
    def detect(self) -> DetectSettings:
        return DetectSettings(self.sensitivity, find_zone(self.timezone).key, self.watch)


def load_config(path: Path | None) -> Config:
    if path is None:
        return Config()
    try:
        config = msgspec.convert(tomllib.loads(path.read_text("utf-8-sig")), Config)
        find_zone(config.timezone)
    except (tomllib.TOMLDecodeError, UnicodeDecodeError, msgspec.ValidationError, InputError) as error:
        raise InputError(f"{path}: {error}{_suggestion(str(error))}") from error
    return config


def _suggestion(complaint: str) -> str:
    unknown = re.search(r"unknown field `(.+?)`", complaint)
    _, shapes = msgspec.json.schema_components([Config])
    keys = {key for shape in shapes.values() for key in shape.get("properties", ())}
    close = difflib.get_close_matches(unknown[1], keys - {unknown[1]}, n=1) if unknown else []
    return f'. Did you mean "{close[0]}"?' if close else ""
