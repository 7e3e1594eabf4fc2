"""Makes the backup's rounds when they are due, and raises an alert while it can't be relied on."""

import logging
import threading
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Literal, NamedTuple

from vedette.core import words
from vedette.core.errors import InputError, VedetteError
from vedette.core.findings import Severity
from vedette.core.times import DAY, HOUR, MINUTE
from vedette.core.worker import start_thread
from vedette.engine.services import Services
from vedette.features.offsite.config import OffsiteConfig, OffsiteSettings
from vedette.store.bucket import Bucket
from vedette.store.offsite import marks
from vedette.store.offsite.claims import Claim, Claims, NotOursError, TakeOverError

if TYPE_CHECKING:
    from vedette.store.offsite.writer import Saved, Writer

log = logging.getLogger(__name__)

PART = "off-site backup"
RETRY_AFTER = MINUTE
FIRST_TRY = 2 * MINUTE
"""After a start, the first round has this long before an old backup counts as overdue."""
AUDIT_EVERY, AUDIT_AGAIN_AFTER = 6 * HOUR, HOUR
CONFIRM_WITHIN = DAY
STOP_WAIT_S = 5.0

Kind = Literal["refused", "overdue", "damaged", "incomplete", "not tidied", "key not confirmed"]
_SEVERITIES: dict[Kind, Severity] = {
    "refused": "warning",
    "overdue": "warning",
    "damaged": "warning",
    "incomplete": "minor",
    "not tidied": "warning",
    "key not confirmed": "warning",
}
_DAMAGED = (
    "The backup at {} was damaged: {}. What this computer still has is sent again. "
    "Find out who else can write to the store."
)
_LACKING = "The off-site backup lacks {}, such as {}, which went bad here before being saved. Check the disk."
_UNTIDY = "For over a day, the off-site backup has not been audited and rid of what was deleted. {}"
_UNCONFIRMED = (
    "Nobody has shown that the off-site backup can be opened without this computer. Run "
    "`vedette restore --check` on another, and enter its code under Settings, Off-site backup."
)


class Status(NamedTuple):
    state: str
    troubles: Sequence[str] = ()
    round: int = 0
    saved_ns: int = 0
    sent_bytes: int = 0
    audited_ns: int = 0
    stored_bytes: int = 0
    key_confirmed: bool = False
    may_take_over: bool = False


@dataclass
class Backup:
    """One entry of the settings at work. Its times are by the clock that is never set."""

    settings: OffsiteSettings
    bucket: Bucket
    began_ns: int
    due_ns: int
    writer: "Writer | None" = None
    saved: "Saved | None" = None
    saved_at_ns: int = 0
    failure: VedetteError | None = None
    upkeep_failure: VedetteError | None = None
    upkeep_due_ns: int = 0

    @property
    def claim(self) -> Claim:
        return self.writer.claim if self.writer else Claim()

    @property
    def may_take_over(self) -> bool:
        return isinstance(self.failure, TakeOverError)


class Offsite:
    def __init__(self, services: Services) -> None:
        self._services, self._uptime = services, services.timebase.uptime
        self.backup: Backup | None = None
        self._claims: Claims | None = None
        self._thread: threading.Thread | None = None
        self._is_cleared = services.store.partitions.is_cluster

    def step(self) -> None:
        """Start a round if one is due. It has a thread of its own, so a store that hangs delays no alert."""
        if self._follow_settings() and not (self._thread and self._thread.is_alive()):
            self._thread = start_thread(PART, self.round) if self._is_due() else None
        self.review()

    def round(self) -> None:
        """Make a round in this thread, and see to the store's upkeep if that is due."""
        if (backup := self.backup) is None:
            return
        settings, began_ns = backup.settings, self._uptime()
        try:
            writer = backup.writer = backup.writer or self._writer(backup.bucket)
            saved = writer.save(settings.public_keys, settings.overdue.ns, self._named_files())
        except Exception as error:  # noqa: BLE001
            backup.failure, is_urgent = _explained(error, backup.failure, backup), True
        else:
            backup.saved_at_ns, backup.saved, backup.failure = began_ns, saved, None
            is_urgent = self._tidy(backup, writer)
        backup.due_ns = began_ns + (min(settings.every.ns, RETRY_AFTER) if is_urgent else settings.every.ns)

    def review(self) -> None:
        if backup := self.backup:
            for kind, trouble in self.troubles(backup).items():
                self._services.alerts.report(PART, kind, trouble, _SEVERITIES[kind])

    def status(self) -> Status:
        if (backup := self.backup) is None:
            return Status("off")
        claim, saved = backup.claim, backup.saved
        troubles = {kind: trouble for kind, trouble in self.troubles(backup).items() if trouble}
        states = list[str](troubles)
        if backup.failure and not troubles.keys() & {"refused", "overdue"}:
            states.append("failing")
        states.append(
            "starting" if not saved else "up to date" if claim.is_key_confirmed else "key not confirmed"
        )
        return Status(
            state=states[0],
            troubles=[*troubles.values(), *([str(backup.failure)] if "failing" in states else [])],
            round=claim.number,
            saved_ns=claim.saved_ns,
            sent_bytes=saved.sent_bytes if saved else 0,
            audited_ns=claim.audited_ns,
            stored_bytes=claim.stored_bytes,
            key_confirmed=claim.is_key_confirmed,
            may_take_over=backup.may_take_over,
        )

    def troubles(self, backup: Backup) -> dict[Kind, str | None]:
        """Return what is wrong, and None for what a round has shown to be right. The rest is unknown."""
        claim, saved, now_ns = backup.claim, backup.saved, self._services.clock()
        found: dict[Kind, str | None] = dict.fromkeys(_SEVERITIES) if saved else {}
        if backup.failure:  # A store that is out of reach has not stopped refusing.
            found.pop("refused", None)
        if isinstance(backup.failure, NotOursError):
            found["refused"] = str(backup.failure)
            found.pop("overdue", None)
        elif overdue := self._overdue(backup):
            found["overdue"] = overdue
        if claim.damage:
            found["damaged"] = _DAMAGED.format(backup.bucket.address, claim.damage)
        if saved and saved.lacking:
            found["incomplete"] = _LACKING.format(words.count(len(saved.lacking), "file"), saved.lacking[0])
        if abs(now_ns - claim.audited_ns) > DAY:
            found.pop("not tidied", None)
            if backup.upkeep_failure and now_ns - claim.since_ns > DAY:
                found["not tidied"] = _UNTIDY.format(backup.upkeep_failure)
        if claim.keys and not claim.is_key_confirmed:
            found.pop("key not confirmed", None)
            if now_ns - claim.since_ns > CONFIRM_WITHIN:
                found["key not confirmed"] = _UNCONFIRMED
        return found

    def confirm(self, code: str) -> None:
        self._required()[1].confirm(code)

    def take_over(self) -> None:
        backup, writer = self._required()
        if not backup.may_take_over:
            raise InputError("There is nothing that this data folder could take over.")
        writer.take_over()
        backup.failure, backup.due_ns = None, self._uptime()

    def close(self) -> None:
        """End the round that is under way. One that waits for the store is left to the end of the process."""
        if self.backup:
            self.backup.bucket.close()
        if self._thread:
            self._thread.join(STOP_WAIT_S)

    def _follow_settings(self) -> bool:
        """Take up the settings in force, and say whether there is a backup to make."""
        settings = next(iter(self._services.settings[OffsiteConfig].offsite), None)
        if self.backup and self.backup.settings != settings:
            self.backup.bucket.close()
            self.backup = None
        if settings and not self.backup:
            bucket, now_ns = Bucket(settings.address, settings.credentials), self._uptime()
            self.backup, self._is_cleared = Backup(settings, bucket, now_ns, now_ns), False
        if not (settings or self._is_cleared or (self._thread and self._thread.is_alive())):
            for kind in _SEVERITIES:
                self._services.alerts.withdraw(
                    PART, kind, "The off-site backup was taken out of the settings."
                )
            marks.stop_marking(self._services.store.database)
            self._is_cleared = True
        return bool(settings)

    def _is_due(self) -> bool:
        return bool(self.backup and self._uptime() >= self.backup.due_ns)

    def _tidy(self, backup: Backup, writer: "Writer") -> bool:
        """See to the upkeep if it is due, and say whether it found something for a round to mend."""
        claim, keep_ns = writer.claim, backup.settings.keep.ns
        every_ns = AUDIT_AGAIN_AFTER if claim.damage else min(AUDIT_EVERY, keep_ns)
        if abs(self._services.clock() - claim.audited_ns) < every_ns or self._uptime() < backup.upkeep_due_ns:
            return False
        try:
            must_mend, backup.upkeep_failure = writer.tidy(keep_ns), None
        except Exception as error:  # noqa: BLE001
            backup.upkeep_failure, must_mend = _explained(error, backup.upkeep_failure, backup), False
            backup.upkeep_due_ns = self._uptime() + AUDIT_AGAIN_AFTER
        return must_mend

    def _overdue(self, backup: Backup) -> str | None:
        claim, running_ns = backup.claim, self._uptime() - backup.began_ns
        if backup.saved:
            age_ns = self._uptime() - backup.saved_at_ns
        elif backup.failure or running_ns > FIRST_TRY:
            known_ns = claim.saved_ns or claim.since_ns
            age_ns = max(running_ns, self._services.clock() - known_ns if known_ns else 0)
        else:
            return None
        if age_ns <= backup.settings.overdue.ns:
            return None
        cause = backup.failure or "A round is under way, and is taking that long."
        return f"Nothing has been backed up off site for {words.duration(age_ns)}. {cause}"

    def _writer(self, bucket: Bucket) -> "Writer":
        from vedette.store.offsite.writer import Writer

        store = self._services.store
        self._claims = self._claims or Claims(store.folder.path)
        return Writer(store.folder, store.database, bucket, self._claims, self._services.clock)

    def _named_files(self) -> list[Path]:
        settings = self._services.settings
        return [*(path for path, _, _ in settings.model_files), *map(Path, settings.known)]

    def _required(self) -> tuple[Backup, "Writer"]:
        if not (self.backup and self.backup.writer):
            raise InputError("No off-site backup is running.")
        return self.backup, self.backup.writer


def _explained(error: Exception, last: VedetteError | None, backup: Backup) -> VedetteError:
    """Return a failure that can be shown and holds on to nothing. Log it, unless it is the last one again."""
    is_known = isinstance(error, VedetteError | OSError)
    kind = type(error) if isinstance(error, NotOursError) else VedetteError
    failure = kind(str(error) if is_known else "Something unexpected went wrong. The server's log has it.")
    if str(failure) != str(last) and not backup.bucket.is_closed:
        log.warning("The off-site backup will try again. %s", failure, exc_info=None if is_known else error)
    return failure
