"""Finding the photos in a folder, among whatever else people and their computers keep there."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from datetime import date
from pathlib import Path

from vedette.core.errors import InputError
from vedette.core.times import DAY
from vedette.core.words import count
from vedette.vision.pictures import SUFFIXES

_UNREAD = frozenset({".heic", ".heif", ".dng", ".cr2", ".cr3", ".nef", ".arw"})
"""Photos that can't be read. They are listed all the same, so that they are named and not passed over."""
_HIDDEN = (".", "__MACOSX", "@eaDir", "$RECYCLE.BIN")
_DATE = re.compile(r"(?<!\d)(20\d\d)[-_]?(\d\d)[-_]?(\d\d)")


def walk_photos(folder: Path) -> Iterator[Path]:
    """At any depth, in no order."""
    for parent, folders, files in os.walk(folder, followlinks=True):
        above = {each.resolve() for each in Path(parent).parents}
        if (
            Path(parent).resolve() in above and Path(parent).is_symlink()
        ):  # A link that leads round in a circle.
            folders.clear()
            continue
        folders[:] = [name for name in folders if not name.startswith(_HIDDEN)]
        yield from filter(_is_photo, (Path(parent, name) for name in files))


def photos_in(folder: Path) -> list[Path]:
    """In order of name, with 9 before 10."""
    return sorted(
        walk_photos(folder), key=lambda path: re.sub(r"\d+", lambda run: run[0].zfill(20), str(path))
    )


def photos_by_label(folders: Sequence[Path], note: Callable[[str], None]) -> dict[str, list[Path]]:
    labelled: dict[str, list[Path]] = {}
    for folder in folders:
        entries = sorted(entry for entry in folder.iterdir() if not entry.name.startswith(_HIDDEN))
        if any(map(Path.is_dir, (folder / "train").glob("[!.]*"))) and (folder / "test").is_dir():
            raise InputError(f"{folder} is split into train and test. Name {folder / 'train'} instead.")
        for entry in filter(Path.is_dir, entries):
            if photos := photos_in(entry):
                labelled.setdefault(entry.name, []).extend(photos)
            else:
                note(f"Left out {entry}, which has no photos.")
        if loose := sum(map(_is_photo, entries)):
            note(
                f"Left out {count(loose, 'photo')} directly in {folder}. A sub-folder's name gives the label."
            )
    return labelled


def day_in_name(path: Path) -> int | None:
    """In nanoseconds, from a name such as IMG_20260301_0815.jpg. Copying changes a file's own time."""
    found = _DATE.search(path.name)
    try:
        return (date(*map(int, found.groups())) - date(1970, 1, 1)).days * DAY if found else None
    except ValueError:
        return None


def _is_photo(path: Path) -> bool:
    return path.suffix.lower() in SUFFIXES | _UNREAD and not path.name.startswith(_HIDDEN) and path.is_file()
