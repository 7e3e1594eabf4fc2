"""Finds out whether an export, a single picture or a data folder's photos are as they were signed."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from hashlib import sha256
from pathlib import Path, PurePosixPath

import msgspec
from msgspec import Struct

from vedette.core.errors import InputError
from vedette.core.times import to_datetime
from vedette.features.cameras.evidence.chains import Fault, chained_devices, load_chain
from vedette.features.cameras.evidence.export import MANIFEST, SIGNATURE, Manifest, ManifestEntry, serial_of
from vedette.features.cameras.evidence.files import Files, opened, read_file
from vedette.store.blocks import Blocks
from vedette.store.database import Database
from vedette.store.folder import Folder
from vedette.store.seals import Signer, is_signed
from vedette.store.store import read_catalog
from vedette.vision import watermark
from vedette.vision.pictures import SUFFIXES, Picture, read_picture


class Verification(Struct):
    photos: int
    faults: list[Fault]
    public_key: str | None
    """The key that the photos were checked against."""
    trusted: bool
    """That key was given or is the data folder's. Otherwise a forger may have signed or marked them anew."""
    notes: list[str] = []


@dataclass(frozen=True)
class PhotoOrigin:
    """The data folder that the photos are said to come from."""

    database: Database
    blocks: Blocks
    signer: Signer


@contextmanager
def open_origin(folder: Folder) -> Iterator[PhotoOrigin]:
    with read_catalog(folder) as database:
        with database.read() as connection:
            signer = Signer(connection)
        yield PhotoOrigin(database, Blocks(database, folder.media), signer)


@dataclass
class Verifier:
    origin: PhotoOrigin | None = None
    public_key: str | None = None
    """The key to check against. Without it, that of the origin is used."""
    show: Callable[[str, Picture], None] = field(default=lambda name, picture: None)
    """Gets each altered picture's name, and the picture with its altered blocks in red."""

    def check(self, path: Path) -> Verification:
        if (folder := Folder(path)).exists:
            with open_origin(folder) as origin:
                return self._chains(origin)
        if path.is_dir() or path.suffix.lower() == ".zip":
            with opened(path) as files:
                return self._export(files)
        if path.name == MANIFEST:
            return self.check(path.parent)
        if (path.parent / MANIFEST).is_file():
            with opened(path.parent) as files:
                if path.name.encode() in files[MANIFEST]():
                    return self._export(files, only=path.name)
        return self._picture(path.name, read_file(path))

    @property
    def _expected_key(self) -> str | None:
        return self.public_key or (self.origin.signer.public_key if self.origin else None)

    def _chains(self, origin: PhotoOrigin) -> Verification:
        key = self.public_key or origin.signer.public_key
        report = Verification(0, [], key, trusted=True)
        for device in chained_devices(origin.database):
            chain = load_chain(origin.database, device)
            report.photos += len(chain.photos)
            report.faults += chain.faults(origin.blocks, key)
            report.notes.append(
                f"{device}: {len(chain.photos):,} stored, {chain.expired:,} deleted by retention."
            )
        return report

    def _export(self, files: Files, only: str | None = None) -> Verification:
        written = files[MANIFEST]()
        try:
            manifest = msgspec.json.decode(written, type=Manifest)
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
            raise InputError(f"{MANIFEST} is damaged, or from a newer Vedette: {error}") from error
        entries = {entry.file: entry for entry in manifest.photos if only in (None, entry.file)}
        key = self._expected_key or manifest.public_key
        report = Verification(len(entries), [], key, trusted=self._expected_key is not None)
        if not (SIGNATURE in files and is_signed(key, files[SIGNATURE]().hex(), written)):
            why = (
                "It is not as it was signed." if key == manifest.public_key else "Another key has signed it."
            )
            report.faults.append(Fault("forged", MANIFEST, why))
            return report
        for fault in manifest.faults:
            report.faults.append(Fault(fault.kind, fault.source, f"Before the export: {fault.summary}"))
        by_digest = {entry.sha256: entry.file for entry in manifest.photos}
        for name, entry in entries.items():
            if name not in files:
                report.faults.append(Fault("dropped", name, "It is missing."))
            elif (digest := sha256(content := files[name]()).hexdigest()) != entry.sha256:
                other = by_digest.get(digest)
                swapped = Fault("swapped", name, f"It holds the picture of {other}.")
                report.faults.append(swapped if other else self._altered(entry, content))
        for name in [only] if only else sorted(files):
            if name not in entries and PurePosixPath(name).suffix.lower() in SUFFIXES:
                report.faults.append(Fault("added", name, "It is not in the manifest."))
        return report

    def _altered(self, entry: ManifestEntry, content: bytes) -> Fault:
        try:
            if entry.watermarked and watermark.can_carry_mark(picture := read_picture(content)):
                if fault := self._broken_mark(entry.file, picture, serial_of(entry.id)):
                    return fault
                why = "Its watermark is whole, so it was saved again" + (
                    "." if self.origin else ", or marked anew."
                )
                return Fault("altered", entry.file, f"It is not the file that was signed. {why}")
        except InputError:
            return Fault("altered", entry.file, "It can no longer be read as a picture.")
        return Fault("altered", entry.file, "It is not the file that was signed.")

    def _picture(self, name: str, content: bytes) -> Verification:
        origin = self.origin
        if self.public_key and not origin:
            raise InputError(f"{name} is in no manifest, so a key can't check it. Verify its whole export.")
        report = Verification(1, [], self._expected_key, trusted=origin is not None)
        photo = origin.blocks.with_digest(sha256(content).hexdigest()) if origin else None
        if origin and photo:
            if not load_chain(origin.database, photo.device).vouches_for(
                photo, content, origin.signer.public_key
            ):
                report.faults.append(Fault("forged", name, "It is stored, but not as it was sealed."))
        elif watermark.can_carry_mark(picture := read_picture(content, name)):
            serial = watermark.read_serial(picture)
            report.faults += filter(None, [self._broken_mark(name, picture, serial, is_known=False)])
            photo = origin.blocks.starting_with(serial.hex()) if origin else None
        else:
            report.faults.append(Fault("unknown", name, "It is too small to carry a watermark."))
        if photo:
            taken = f"{to_datetime(photo.time_ns):%Y-%m-%d %H:%M:%S} UTC"
            report.notes.append(f"{photo.device} took the original at {taken}. Its id is {photo.id}.")
        return report

    def _broken_mark(self, name: str, picture: Picture, serial: bytes, is_known: bool = True) -> Fault | None:
        key = self.origin.signer.watermark_key if self.origin else None
        altered = watermark.altered_blocks(picture, serial, key)
        if altered.all() and not is_known:
            why = "it never had one from this site, or" if self.origin else "it never had one, or"
            return Fault("unknown", name, f"No watermark is left: {why} was cropped, scaled or compressed.")
        if not (boxes := watermark.boxes(picture, altered)):
            return None
        self.show(name, watermark.highlighted(picture, boxes))
        lefts, tops, rights, bottoms = zip(*boxes, strict=True)
        where = f"x {min(lefts)} to {max(rights)}, y {min(tops)} to {max(bottoms)}"
        return Fault(
            "altered", name, f"Changed in {len(boxes):,} of {altered.size:,} blocks, within {where}.", boxes
        )
