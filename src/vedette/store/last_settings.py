"""A copy of the settings file as it was when it was last in force, for a start at which it can't be used."""

import os
from hashlib import sha256
from pathlib import Path

from vedette.core.files import replacing

LAST_COPIES = "settings-*.last"


class LastSettings:
    """Keeps a copy of the settings file. It has the file's secrets, so only encrypted backups take it."""

    def __init__(self, data_folder: Path, settings_file: Path) -> None:
        # It stands in only for the file that it was made from.
        digest = sha256(os.fsencode(settings_file.absolute())).hexdigest()
        self.path = data_folder / f"settings-{digest[:8]}.last"

    def read(self) -> bytes:
        """Return the copy, which is empty if there is none."""
        try:
            return self.path.read_bytes()
        except FileNotFoundError:
            return b""

    def keep(self, content: bytes) -> None:
        if content != self.read():
            with replacing(self.path) as draft:
                draft.touch(mode=0o600)
                draft.write_bytes(content)
        for other in set(self.path.parent.glob(LAST_COPIES)) - {self.path}:
            other.unlink()
