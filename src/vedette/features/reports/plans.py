"""Each place's floor plan or site picture."""

import io
from hashlib import sha256
from pathlib import Path

from vedette.core.errors import InputError, LimitError
from vedette.core.files import make_folder, write_atomically
from vedette.core.partitions import PAGE_PATIENCE_S, SiteQuestion
from vedette.store.keeper import IN_PLACE, FileKeeper

MOST_PIXELS = 50_000_000
LONGEST_SIDE = 2400


class WhichPlan(SiteQuestion[int], frozen=True):
    """Asks for the version of a place's plan, which is 0 without one."""

    place: str
    patience_s = PAGE_PATIENCE_S


class Plans:
    def __init__(self, folder: Path, keeper: FileKeeper = IN_PLACE) -> None:
        self._folder, self._keeper = folder, keeper

    def find(self, place: str) -> Path | None:
        path = self._path(place)
        return path if path.exists() else None

    def version(self, asked: WhichPlan) -> int:
        path = self.find(asked.place)
        return path.stat().st_mtime_ns if path else 0

    def put(self, place: str, picture: bytes) -> None:
        """Store a plan's pixels. Nothing else in the file, such as where it was taken, is ever served."""
        redrawn = _redrawn(picture)
        make_folder(self._folder)
        write_atomically(self._path(place), redrawn)
        self._keeper.keep_changes(self._folder)

    def remove(self, place: str) -> None:
        self._path(place).unlink(missing_ok=True)
        self._keeper.keep_changes(self._folder)

    def _path(self, place: str) -> Path:
        return self._folder / f"{sha256(place.encode(errors='replace')).hexdigest()[:32]}.webp"


def _redrawn(picture: bytes) -> bytes:
    from PIL import Image, ImageOps

    try:
        with Image.open(io.BytesIO(picture), formats=["PNG", "JPEG", "WEBP", "GIF"]) as given:
            if given.width * given.height > MOST_PIXELS:
                raise Image.DecompressionBombError
            given.draft("RGB", (LONGEST_SIDE, LONGEST_SIDE))
            upright = ImageOps.exif_transpose(given).convert("RGBA")
    except Image.DecompressionBombError as error:
        raise LimitError(
            f"The picture has over {MOST_PIXELS // 10**6} million pixels. Make it smaller."
        ) from error
    except (OSError, SyntaxError, ValueError) as error:
        raise InputError(
            "That is not a whole PNG, JPEG, WebP or GIF picture. Save it as one of those."
        ) from error
    upright.thumbnail((LONGEST_SIDE, LONGEST_SIDE))
    sheet, written = Image.new("RGB", upright.size, "white"), io.BytesIO()
    sheet.paste(upright, mask=upright)
    sheet.save(written, "WEBP", quality=88)
    return written.getvalue()
