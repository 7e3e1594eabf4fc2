"""The feature's keys in the settings."""

import re
from typing import ClassVar

from vedette.core.errors import InputError
from vedette.core.settings import Duration, Secret, Section
from vedette.core.times import HOUR, SECOND
from vedette.settings.site import SettingsPart, SiteSettings
from vedette.store.bucket import USUAL_REGION, Address, Credentials


class OffsiteSettings(Section, frozen=True):
    url: str
    access_key: Secret
    secret_key: Secret
    encrypt_to: Secret
    """What `vedette backup-key` prints. Run that on another computer. Put spaces between several."""
    region: str = USUAL_REGION
    every: Duration = Duration("5m")
    """How often a round is made. A machine that dies loses this much."""
    overdue: Duration = Duration("1h")
    """How old the newest round may get before that is an alert."""
    keep: Duration = Duration("1d")
    """How long a round can still be read after the next. What was deleted leaves the store with it."""

    def __post_init__(self) -> None:
        from vedette.store.backup.encryption import recipients_of

        Address.parse(self.url)
        self.credentials.check()
        if "AGE-SECRET" in self.encrypt_to.reveal().upper():
            raise InputError(
                '`encrypt_to` takes the public key, which starts with "age1". Keep the secret one.'
            )
        recipients_of(self.public_keys or [""])
        if self.every.ns < SECOND:
            raise InputError("`every` must be a second or more.")
        if self.overdue.ns < 2 * self.every.ns:
            raise InputError("`overdue` must be at least twice `every`, or the backup would keep being late.")
        if self.keep.ns < HOUR:
            raise InputError("`keep` must be an hour or more, so that whoever reads a round can finish.")

    @property
    def address(self) -> Address:
        return Address.parse(self.url)

    @property
    def credentials(self) -> Credentials:
        return Credentials(self.access_key, self.secret_key, self.region)

    @property
    def public_keys(self) -> list[str]:
        return re.findall(r"[^\s,]+", self.encrypt_to.reveal())


class OffsiteConfig(SettingsPart, frozen=True):
    not_in_cluster: ClassVar = {"offsite": "It copies one data folder, which a cluster doesn't have."}

    only_in_file: ClassVar = ("offsite",)
    """Whoever chooses the backup's key can read every secret, and the API gives none away."""

    offsite: tuple[OffsiteSettings, ...] = ()

    def check(self, settings: SiteSettings) -> None:
        if len(self.offsite) > 1:
            raise InputError("There can be only one off-site backup.")
