"""Keeps the backup at one address up to date, for as long as it is this folder's own."""

import hmac
import re
from collections.abc import Callable, Sequence
from hashlib import sha256
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
from msgspec import structs

from vedette.core.errors import InputError
from vedette.store.backup.origin import origin_of
from vedette.store.bucket import Bucket, BucketError, Stored
from vedette.store.database import Database
from vedette.store.folder import Folder
from vedette.store.offsite import marks, upkeep
from vedette.store.offsite.claims import Claim, Claims, NotOursError, TakeOverError, inode_of, new_seed
from vedette.store.offsite.packing import Index, Packer, Page
from vedette.store.offsite.parts import PARTS, DamageError, unseal
from vedette.store.offsite.rounds import (
    Envelope,
    Round,
    fetch_page,
    fingerprint,
    list_rounds,
    new_name,
    number_of,
    this_computer,
)

OUTSIDE = "named"
ROUNDS_NOTED = 16
SEEDS_KEPT = 16
MOST_NAMED = 3


class Saved(NamedTuple):
    number: int
    time_ns: int
    sent_bytes: int
    lacking: list[str]


class Writer:
    """One thread makes the rounds. Any other may read the claim, confirm a key or take over."""

    def __init__(
        self, folder: Folder, catalog: Database, bucket: Bucket, claims: Claims, clock: Callable[[], int]
    ) -> None:
        self._folder, self._catalog, self._bucket = folder, catalog, bucket
        self._claims, self._clock, self._address = claims, clock, str(bucket.address)
        self._base: str | None = None
        """The round that the index is of. It is empty for none, and None until the store is asked."""
        self._index: Index = {}
        self._present: set[str] = set()
        if self._address not in claims.all:
            self._start_anew()

    @property
    def claim(self) -> Claim:
        return self._claims.all[self._address]

    def save(self, public_keys: Sequence[str], overdue_ns: int, outside: Sequence[Path] = ()) -> Saved:
        """Add a round. It exists from its last request on, so a failure or a kill spoils nothing."""
        origin, time_ns = origin_of(self._folder), self._clock()
        if self.claim.site not in ("", origin.site) or self.claim.position > origin.position:
            self._start_anew()  # The catalog was replaced, so the backup has what this folder never had.
        self._follow(newest := self._own_newest())
        marks.start_marking(self._catalog)
        keys, named = sorted(set(map(fingerprint, public_keys))), _named(outside)
        if keys != self.claim.seed_for:  # From now on, an earlier copy of this folder opens nothing either.
            self._note(seeds=[new_seed(), *self.claim.seeds][:SEEDS_KEPT], seed_for=keys)
        packer = Packer(self._folder, self._bucket, self._derive("parts"), self._present, self._index)
        index = packer.pack(named)
        round_ = Round(
            site=origin.site,
            position=origin.position,
            time_ns=time_ns,
            overdue_ns=overdue_ns,
            computer=this_computer(),
            codes={key: self._code(key) for key in keys},
            pages={table: [page.part for page in pages] for table, pages in index.items()},
            origins={name: str(path) for name, path in named.items()},
        )
        if self._own_newest() != newest:
            raise BucketError(f"{self._address} changed during the round.")
        name = new_name(max(self.claim.number, number_of(newest)) + 1)
        envelope = msgspec.msgpack.encode(Envelope.around(round_, name, self.claim.seeds[0], public_keys))
        begun = [one for one in self.claim.rounds if one > newest][-ROUNDS_NOTED:]
        self._note(rounds=[newest, *begun, name], site=origin.site, position=origin.position)
        self._bucket.put(name, envelope)
        if self._bucket.get(name) != envelope:
            raise BucketError(f"{self._address} doesn't give back the round that it has just taken.")
        self._base, self._index = name, index
        since_ns = (
            time_ns if self.claim.keys and set(keys).isdisjoint(self.claim.keys) else self.claim.since_ns
        )
        self._note(number=number_of(name), saved_ns=time_ns, keys=keys, since_ns=since_ns)
        lacking = [
            file for pages in index.values() for page in pages for one in page.chunks for file in one.lacking
        ]
        return Saved(number_of(name), time_ns, packer.sent_bytes + len(envelope), lacking)

    def tidy(self, keep_ns: int) -> bool:
        """After a round, audit it and delete what has had its time. Say whether the next must mend it."""
        stored = {one.name: one for one in self._bucket.list(PARTS)}
        found = upkeep.audit(self._bucket, self._index, stored, self.claim.read_up_to)
        self._present = stored.keys() - found.faults.keys()
        if found.faults:  # The next audit reads the same parts again, so its all-clear is about those.
            self._spoil(found.spoiled)
            self._note_damage(sorted(found.faults.values()))
            return True
        rounds = list_rounds(self._bucket)
        if not rounds or rounds[-1].name != self._base:
            return True  # The next round finds out why, and names it.
        spared = self._last_with_a_held_key(rounds)
        unused = upkeep.prune(self._bucket, rounds, stored, keep_ns, found.needed, self._read, spared)
        self._own_newest()
        self._present.difference_update(unused)
        self._bucket.delete(unused)
        size = sum(stored[name].size for name in self._present)
        self._note(audited_ns=self._clock(), read_up_to=found.read_up_to, stored_bytes=size, damage="")
        return False

    def confirm(self, code: str) -> None:
        """Take a code that `vedette restore --check` gave on another computer."""
        given = re.sub(r"\W", "", code, flags=re.ASCII).lower()
        for key in self.claim.keys:
            if hmac.compare_digest(given, self._code(key).replace("-", "")):
                return self._note(confirmed=[*{*self.claim.confirmed, key}])
        raise InputError("That is not the code of any of this backup's keys.")

    def take_over(self) -> None:
        """Let this folder write. It will still do so only if it carries on from the newest round."""
        self._note(folder=inode_of(self._folder))

    def _own_newest(self) -> str:
        """Return the newest round's name, if any. Raise NotOursError unless this folder may add to it."""
        rounds = list_rounds(self._bucket, self.claim.number) or list_rounds(self._bucket)
        newest = rounds[-1].name if rounds else ""
        same = [claim for claim in self._claims.all.values() if newest and newest in claim.rounds]
        if same and not self.claim.rounds:  # The backup has been known under another address.
            self._note(**structs.asdict(same[0]))
        is_noted = not newest or newest in self.claim.rounds
        if not (is_noted or (number_of(newest) < self.claim.number and self._read(newest))):
            raise NotOursError(
                f"{self._address} has rounds that this data folder didn't write, so nothing there is "
                "changed. Give another address, or carry on from them with `vedette restore --take-over`."
            )
        if self.claim.folder != inode_of(self._folder):
            if self.claim.rounds:
                raise TakeOverError(
                    f"This data folder is a copy or was restored, so it leaves {self._address} alone. "
                    "If the original is gone for good, take the backup over. Otherwise give another address."
                )
            self._start_anew()
        return newest

    def _follow(self, newest: str) -> None:
        """Find out what the store has, unless that is just what the last round left."""
        if self._base == newest:
            return
        faults, index = [], {}
        if (number := number_of(newest)) < self.claim.number:
            what = f"it was rolled back to round {number}" if newest else "all its rounds are gone"
            faults.append(f"{what}, though round {self.claim.number} was saved")
        present = {one.name for one in self._bucket.list(PARTS)}
        if round_ := newest and self._read(newest):
            index = {table: self._pages(table, round_, present, faults) for table in round_.pages}
        elif newest:
            faults.append(f"{newest} was changed or swapped")
        if faults:
            self._note_damage(faults)
        self._base, self._index, self._present = newest, index, present
        if self.claim.damage:
            self._spoil(None)

    def _pages(self, table: str, round_: Round, present: set[str], faults: list[str]) -> list[Page]:
        pages = []
        for part in round_.pages[table]:
            try:
                pages.append(Page(part, fetch_page(self._bucket, part, table)))
            except DamageError as error:
                faults.append(str(error))
                present.discard(part.name)
        return pages

    def _spoil(self, which: set[tuple[str, int]] | None) -> None:
        """Have the next round go through some chunks again, or through all."""
        for table, pages in self._index.items():
            for page in pages:
                page.chunks[:] = [
                    structs.replace(one, mark="") if which is None or (table, one.number) in which else one
                    for one in page.chunks
                ]

    def _last_with_a_held_key(self, rounds: Sequence[Stored]) -> list[str]:
        """Until a new key has opened the backup elsewhere, one round stays for a key that did."""
        if confirmed := set() if self.claim.is_key_confirmed else set(self.claim.confirmed):
            for one in reversed(rounds):
                if (round_ := self._read(one.name)) and confirmed & round_.codes.keys():
                    return [one.name]
        return []

    def _read(self, name: str) -> Round | None:
        try:
            envelope = Envelope.fetch(self._bucket, name)
            keys = (unseal(seed, name, envelope.for_writer) for seed in self.claim.seeds)
            key = self.claim.inherited.get(name) or next(filter(None, keys), None)
            return envelope.opened(name, key)
        except DamageError:
            return None

    def _start_anew(self) -> None:
        self._base = None
        self._note(**structs.asdict(Claim(folder=inode_of(self._folder), since_ns=self._clock())))

    def _note_damage(self, faults: list[str]) -> None:
        more = f"; and {len(faults) - MOST_NAMED:,} more" if len(faults) > MOST_NAMED else ""
        self._note(damage="; ".join(faults[:MOST_NAMED]) + more, audited_ns=self._clock())

    def _note(self, **changes: Any) -> None:
        self._claims.change(self._address, **changes)

    def _code(self, key: str) -> str:
        return self._derive("code", key)[:4].hex("-", 2)

    def _derive(self, *purpose: str) -> bytes:
        return hmac.digest(self.claim.seeds[0], " ".join(purpose).encode(), "sha256")


def _named(paths: Sequence[Path]) -> dict[str, Path]:
    """Give files from outside the data folder a name within it."""
    return {
        f"{OUTSIDE}/{sha256(bytes(path)).hexdigest()[:8]}-{re.sub(r'[^A-Za-z0-9.-]', '_', path.name)}": path
        for path in (path.absolute() for path in paths)
    }
