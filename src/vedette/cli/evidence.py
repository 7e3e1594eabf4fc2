"""`vedette photos` and `vedette verify`."""

import re
import time
from contextlib import ExitStack, closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from vedette.cli import reading
from vedette.cli.folder import audit
from vedette.cli.output import print_json, printable, progress_bar, remark
from vedette.cli.serve import Data
from vedette.core import words
from vedette.core.errors import InputError
from vedette.core.times import EARLIEST, LATEST, parse_bound

if TYPE_CHECKING:
    from vedette.features.cameras.evidence.verify import Verification
    from vedette.store.folder import Folder
    from vedette.vision.pictures import Picture

app = typer.Typer(help="Export stored photos as evidence.", no_args_is_help=True, rich_markup_mode=None)

Only = Annotated[str | None, typer.Option(metavar="NAME", help="Only its photos.")]


@app.command()
def export(
    out: Annotated[Path, typer.Argument(help="The file to write: .zip.")],
    data: Data = None,
    device: Only = None,
    place: Only = None,
    incident: Annotated[str | None, typer.Option(metavar="ID", help="Only its photos.")] = None,
    start: Annotated[str | None, typer.Option(metavar="TIME", help="ISO 8601 or Unix seconds.")] = None,
    end: Annotated[str | None, typer.Option(metavar="TIME", help="Up to, but not including.")] = None,
    timezone: reading.Timezone = None,
    watermark: Annotated[
        bool, typer.Option("--watermark", help="As PNG, with a mark that shows where one is later edited.")
    ] = False,
) -> None:
    """Write photos with a signed manifest. The server may be running."""
    from vedette.core.files import replacing
    from vedette.core.zones import find_zone
    from vedette.features.cameras.evidence.export import Export
    from vedette.features.cameras.evidence.verify import open_origin
    from vedette.store.blocks import INCIDENT, Search
    from vedette.store.database import Database

    if out.suffix.lower() != ".zip":
        raise InputError(f"Photos are exported as a ZIP file. End {out.name} in .zip.")
    zone = find_zone(timezone)
    period = parse_bound(start, zone, EARLIEST), parse_bound(end, zone, LATEST)
    search = Search("photo", device, place, None, *period, INCIDENT + incident if incident else None)
    with open_origin(folder := _with_key(data)) as origin:
        exported = Export(origin.database, origin.blocks, search, watermark)
        with progress_bar("Exporting") as show, replacing(out) as draft, draft.open("wb") as file:
            for done, chunk in enumerate(exported.zipped(time.time_ns())):
                file.write(chunk)
                show(done / len(exported.photos))
    with closing(Database(folder.catalog)) as database:  # Every format has the same audit log.
        audit(database, "exported", count := words.count(len(exported.entries), "photo"))
    for fault in exported.faults:
        remark(f"Warning: {fault.source}: {fault.summary} The manifest says so.")
    print(f"Wrote {count} to {out}, signed with the key {exported.signer.public_key}")


@app.command()
def key(data: Data = None) -> None:
    """Show the public key with which others can verify this site's exports. It is no secret."""
    from vedette.features.cameras.evidence.verify import open_origin

    with open_origin(_with_key(data)) as origin:
        print(origin.signer.public_key)


def _with_key(data: Path | None) -> "Folder":
    from vedette.store.folder import Folder

    if (folder := Folder(data)).check() == 1:
        raise InputError(f"{folder.path} has format 1, without photos or a key. Start the server on it once.")
    return folder


def verify(
    path: Annotated[
        Path | None,
        typer.Argument(exists=True, help="An export, a picture or a data folder. [default: the data folder]"),
    ] = None,
    data: Data = None,
    key: Annotated[
        str | None, typer.Option(metavar="HEX", help="The public key of the site that they came from.")
    ] = None,
    out: Annotated[
        Path, typer.Option(metavar="DIR", help="Where to put pictures that show what was altered.")
    ] = Path("altered"),
    as_json: Annotated[bool, typer.Option("--json", help="Print the result as JSON.")] = False,
) -> None:
    """Find photos that were altered, swapped or dropped. The exit code is 1 if there are any."""
    from msgspec import structs
    from PIL import Image

    from vedette.features.cameras.evidence.verify import Verifier, open_origin
    from vedette.store.folder import Folder

    if key is not None and not re.fullmatch(r"[0-9a-f]{64}", key := key.strip().lower()):
        raise InputError("A public key has 64 hexadecimal digits. `vedette photos key` shows a site's.")

    def show(name: str, picture: "Picture") -> None:
        out.mkdir(parents=True, exist_ok=True)
        Image.fromarray(picture).save(shown := out / f"{Path(name).stem}.altered.png", compress_level=1)
        remark(f"{shown} shows where {name} was altered.")

    with ExitStack() as stack, progress_bar("Verifying"):
        folder = Folder(data)
        origin = stack.enter_context(open_origin(folder)) if data or not path else None
        report = Verifier(origin, key, show).check(path or folder.path)
    if as_json:
        print_json({"intact": not report.faults} | structs.asdict(report))
    else:
        print(printable("\n".join(_in_words(report))))
    raise typer.Exit(1 if report.faults else 0)


def _in_words(report: "Verification") -> list[str]:
    lines = [*report.notes, *(f"{one.kind.upper()}  {one.source}: {one.summary}" for one in report.faults)]
    photos = words.count(report.photos, "photo")
    if report.faults:
        return [*lines, f"Not intact: {words.count(len(report.faults), 'fault')} in {photos}."]
    if report.trusted:
        return [*lines, f"Intact: {photos}, from the site with the key {report.public_key}"]
    if report.public_key:
        proof = "That proves their origin only if it is the site's key. Give that with --key."
        return [*lines, f"Intact: {photos}, as signed with the key {report.public_key}", proof]
    return [
        *lines,
        "Its watermark is whole. Only --data, or its export, can rule out that it was marked anew.",
    ]
