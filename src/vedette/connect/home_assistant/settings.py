"""Where a Home Assistant is, and which of its entities to read."""

from vedette.connect.settings import web_address
from vedette.core.errors import InputError
from vedette.core.patterns import fits
from vedette.core.settings import Duration, Secret, Section


class HomeAssistantSettings(Section, frozen=True):
    url: str
    token: Secret
    entities: tuple[str, ...] = ("sensor.*", "binary_sensor.*")
    exclude: tuple[str, ...] = ()
    history: Duration = Duration("30d")
    """How far back to fetch what is not stored yet."""
    prefix: str = ""
    """Put before the names of its devices and metrics, to tell a second Home Assistant from the first."""
    verify: bool = True
    """False accepts any TLS certificate."""

    def __post_init__(self) -> None:
        address = web_address(self.url)
        if "@" in address.netloc or address.query:
            raise InputError("`url` takes no password or query. Give the `token` by itself.")

    @property
    def label(self) -> str:
        return f"{self.prefix}Home Assistant"

    def picks(self, entity_id: str) -> bool:
        return any(fits(entity_id, pattern) for pattern in self.entities) and not any(
            fits(entity_id, pattern) for pattern in self.exclude
        )
