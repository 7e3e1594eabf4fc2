"""Tables that wait to be imported, and merges. Any process may put one here; the folder's owner takes it."""

import secrets
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import msgspec
import numpy as np

from vedette.core.batch import State
from vedette.core.errors import InputError, NotFoundError
from vedette.core.files import DRAFT_SUFFIX, replacing, write_atomically
from vedette.core.series import Series
from vedette.core.table import Table
from vedette.store import npz

Merge = tuple[int, int] | tuple[str, str]
"""Two series or two devices, of which the first is to go on in the second."""
_ABANDONED_AFTER_S = 3600


class _Names(msgspec.Struct, array_like=True):
    series: list[Series]
    states: list[State]
    is_as_sent: bool = False


class Inbox:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def put(self, table: Table) -> Path:
        path = self._new(".npz")
        names = np.frombuffer(msgspec.json.encode((table.series, table.states, table.is_as_sent)), np.uint8)
        entities = np.zeros(0, np.int32) if table.entities is None else table.entities
        with replacing(path) as draft, draft.open("wb") as file:
            npz.write(file, names=names, times_ns=table.times_ns, values=table.values, entities=entities)
        return path

    def put_piece(self, name: str, offset: int, content: bytes) -> bool:
        """Add to a table from another inbox, which is whole at the empty piece. Say whether it follows on."""
        path = self.path(name)
        with (draft := path.with_name(path.name + DRAFT_SUFFIX)).open("ab") as file:
            if file.tell() != offset:
                return False
            file.write(content)
        if not content:
            with replacing(path) as whole:
                draft.replace(whole)
        return True

    def path(self, name: str) -> Path:
        return self._folder / Path(name).name

    def put_merge(self, merge: Merge) -> Path:
        write_atomically(path := self._new(".merge"), msgspec.json.encode(merge))
        return path

    def empty(self, take: Callable[[Table], object], merge: Callable[[Merge], object]) -> None:
        """Pass on each table and merge, oldest first. It stays until taken or refused, to survive a kill."""
        for path in self.waiting():
            try:
                if path.suffix == ".merge":
                    merge(tuple(msgspec.json.decode(path.read_bytes())))
                else:
                    write_atomically(path.with_suffix(".reply"), msgspec.json.encode(take(self._open(path))))
            except (InputError, NotFoundError) as error:
                write_atomically(path.with_suffix(".refused"), str(error).encode())
            path.unlink()

    def waiting(self) -> list[Path]:
        """Return what waits, and remove the drafts of commands that were killed, which may be large."""
        paths = sorted(self._folder.glob("*"))
        for draft in (path for path in paths if path.suffix == DRAFT_SUFFIX):
            with suppress(OSError):
                if time.time() - draft.stat().st_mtime > _ABANDONED_AFTER_S:
                    draft.unlink()
        return [path for path in paths if path.suffix in (".npz", ".merge")]

    def _new(self, suffix: str) -> Path:
        return self._folder / f"{time.time_ns()}-{secrets.token_hex(4)}{suffix}"

    def _open(self, path: Path) -> Table:
        saved = npz.read(path)
        names = msgspec.json.decode(saved["names"].tobytes(), type=_Names)
        times_ns, entities = saved["times_ns"], saved["entities"]
        return Table(
            names.series,
            times_ns,
            saved["values"],
            np.broadcast_to(np.int64(0), len(times_ns)),  # Nothing that is stored has a row.
            entities if len(entities) else None,
            names.states,
            is_as_sent=names.is_as_sent,
        )

    def reply(self, path: Path) -> bytes:
        """Return what `take` gave for a table that no longer waits, as JSON. Ask before `refusal`."""
        note = path.with_suffix(".reply")
        return note.read_bytes() if note.exists() else b"null"

    def refusal(self, path: Path) -> str:
        """Return, only once, why a table that no longer waits was not imported, or "" if it was."""
        note = path.with_suffix(".refused")
        refusal = note.read_text("utf-8") if note.exists() else ""
        note.unlink(missing_ok=True)
        path.with_suffix(".reply").unlink(missing_ok=True)
        return refusal
