"""What a user may say about a specialist. It works without any of this."""

from functools import lru_cache
from pathlib import Path
from typing import Any, Self, Union

from msgspec import field, structs

from vedette.core.errors import InputError, NotFoundError
from vedette.core.extensions import extensions
from vedette.core.settings import Duration, Section
from vedette.core.times import MINUTE
from vedette.formats.settings import convert_settings
from vedette.learn.model_file import decode_model, read_model_file
from vedette.signals.specialist import Specialist


def find_specialist(use: str) -> type[Specialist[Any]]:
    known: dict[str, type[Specialist[Any]]] = dict(extensions("specialists"))
    if use not in known:
        raise NotFoundError(f'There is no specialist "{use}". There are: {", ".join(known)}.')
    return known[use]


class SpecialistSettings(Section, frozen=True):
    use: str
    device: str = "*"
    options: dict[str, Any] = field(default_factory=dict)
    model: str | None = None
    """A file from `vedette train`. A relative path starts at the settings file's folder."""
    keep_every: Duration | None = None
    """How often a block is stored when nothing is wrong."""
    content: bytes = b""
    """The model's file itself."""

    def __post_init__(self) -> None:
        self.checked_options()

    def keep_every_ns(self) -> int | None:
        """Return None if no block may be stored."""
        if self.keep_every is not None:
            return self.keep_every.ns
        return None if find_specialist(self.use).is_private else MINUTE

    def checked_options(self) -> Section:
        try:
            return convert_settings(self.options, find_specialist(self.use).Options)
        except InputError as error:
            raise InputError(f'The specialist "{self.use}": {error}') from error

    def loaded(self, folder: Path) -> Self:
        if self.model is None:
            return self
        path = (folder / Path(self.model).expanduser()).absolute()
        content = read_model_file(path, f'The specialist "{self.use}"')
        loaded = structs.replace(self, model=str(path), content=content)
        loaded.decode()
        return loaded

    def decode(self) -> Any:
        if self.model is None:
            return None
        if not (kinds := find_specialist(self.use).models):
            raise InputError(f'The specialist "{self.use}" takes no model.')
        return _shared_model(self.content, kinds, self.model)


@lru_cache(16)
def _shared_model(content: bytes, kinds: tuple[type, ...], name: str) -> Any:
    """Hundreds of devices may use one model, and need only one copy of it."""
    any_kind: Any = Union[kinds]  # noqa: UP007
    return decode_model(content, any_kind, name)
