"""A store that loses or changes things, a writer that is killed, other writers, and new keys."""

import shutil
from contextlib import suppress
from itertools import count, cycle

import pytest

from tests.store.offsite.farm import SECRET, Farm, everything
from vedette.core.errors import InputError, StoreError, VedetteError
from vedette.core.times import DAY
from vedette.store.backup.encryption import new_key
from vedette.store.bucket import Address, BucketError
from vedette.store.offsite import reader as reading
from vedette.store.offsite.claims import NotOursError, TakeOverError
from vedette.store.offsite.parts import DamageError
from vedette.store.offsite.reader import Reader

pytestmark = pytest.mark.slow
TOTAL = "SELECT sum(value) FROM readings"
SPOILERS = {
    "is missing": lambda objects, name, other: objects.pop(name),
    "was changed": lambda objects, name, other: objects.update(
        {name: objects[name][:-1] + bytes([objects[name][-1] ^ 1])}
    ),
    "or swapped": lambda objects, name, other: objects.update({name: objects[other]}),
}


def named(bucket, folder):
    return sorted(name for name in bucket.objects if name.startswith(folder))


def complaints(farm, path, secret=SECRET):
    try:
        (reader := Reader(farm.bucket, secret)).restore(path, with_files=False)
    except DamageError as error:
        return str(error)
    return " ".join(reader.lost)


def test_whichever_part_is_spoiled_is_named_by_a_reader_and_mended_by_the_writer(farm, tmp_path):
    farm.photo(b"a photo")
    farm.save()
    parts = named(farm.bucket, "parts")
    for place, (name, how) in enumerate(zip(parts, cycle(SPOILERS))):
        SPOILERS[how](farm.bucket.objects, name, parts[place - 1])
        said = complaints(farm, tmp_path / str(place))
        assert name in said and how in said
        assert farm.tidy() and name in farm.writer.claim.damage
        if place % 2:
            farm.forget()
            farm.save()
            farm.tidy()
        farm.save()
        assert not farm.tidy() and not farm.writer.claim.damage
    assert farm.restored(tmp_path / "new") == everything(farm.folder.path)


def test_no_changed_byte_of_a_round_goes_unnoticed_by_whoever_relies_on_it(farm):
    farm.save()
    [name] = named(farm.bucket, "rounds")
    whole, right = farm.bucket.objects[name], Reader(farm.bucket, SECRET).round
    for place in range(len(whole)):
        farm.bucket.objects[name] = whole[:place] + bytes([whole[place] ^ 4]) + whole[place + 1 :]
        try:
            assert Reader(farm.bucket, SECRET).round == right and farm.writer._read(name) is None
        except (DamageError, InputError, StoreError) as error:
            assert name in str(error) or "round 1" in str(error)


def test_an_old_round_does_not_pass_for_a_new_one(farm):
    farm.save()
    farm.save()
    old, new = named(farm.bucket, "rounds")
    farm.bucket.objects[new] = farm.bucket.objects[old]
    with pytest.raises(DamageError, match=f"{new} was changed or swapped"):
        Reader(farm.bucket, SECRET)
    farm.forget()
    farm.save()
    assert new in farm.writer.claim.damage and farm.ask(TOTAL) == [(6,)]


@pytest.mark.parametrize(("left", "said"), [(1, "rolled back to round 1"), (0, "all its rounds are gone")])
def test_a_rollback_is_named_by_the_writer_and_by_whoever_has_read_a_later_round(farm, left, said):
    farm.save()
    earlier = dict(farm.bucket.objects) if left else {}
    for value in (4, 5):
        farm.read("pump", value, archived=True)
        farm.save()
    assert farm.ask(TOTAL) == [(15,)]
    farm.bucket.objects = earlier
    with pytest.raises(DamageError, match=f"{said}, though this computer has read round 3"):
        farm.ask(TOTAL)
    farm.forget()
    assert farm.save().number == 4 and said in farm.writer.claim.damage
    assert farm.ask(TOTAL) == [(15,)]


def test_two_readers_on_one_computer_do_not_take_a_new_round_for_a_rollback(farm, monkeypatch):
    farm.save()
    listed = farm.bucket.list

    def overtaken(*arguments, **options):
        monkeypatch.setattr(farm.bucket, "list", listed)
        earlier = listed(*arguments, **options)
        farm.save()
        assert Reader(farm.bucket, SECRET).number == 2
        return earlier

    monkeypatch.setattr(farm.bucket, "list", overtaken)
    assert Reader(farm.bucket, SECRET).number == 1


def test_another_sites_backup_does_not_pass_for_this_one(farm, tmp_path):
    farm.save()
    Reader(farm.bucket, SECRET)
    with Farm(tmp_path / "other").opened() as other:
        other.save()
    with pytest.raises(DamageError, match="another site"):
        Reader(other.bucket, SECRET)


def test_a_kill_at_any_write_of_a_change_of_keys_loses_nothing(farm, tmp_path):
    for _ in range(2):
        farm.save()
    farm.read("pump", 4, archived=True)
    farm.now_ns += 2 * DAY
    bucket, claims, (secret, public) = farm.bucket, farm.folder.path / "offsite.json", new_key()
    objects, noted, outcomes = dict(bucket.objects), claims.read_bytes(), set()
    for requests in count():
        bucket.objects, bucket.acts_as_it_fails = dict(objects), bool(requests % 2)
        claims.write_bytes(noted)
        shutil.rmtree(tmp_path / "state", ignore_errors=True)
        farm.forget()
        bucket.fail_after(requests // 2)
        with suppress(BucketError):
            farm.save([public])
            farm.tidy()
            break
        bucket.fail_after(None)
        assert not complaints(farm, tmp_path / str(requests), SECRET + secret)
        outcomes.add(Reader(bucket, SECRET + secret).number)
        farm.forget()
        farm.save([public])
        assert not farm.tidy() and not farm.writer.claim.damage
    bucket.fail_after(None)
    assert outcomes == {2, 3} and len(named(bucket, "rounds")) == 2
    assert farm.restored(tmp_path / "new", secret) == everything(farm.folder.path)


def test_a_store_that_refuses_many_rounds_in_a_row_does_not_lock_the_writer_out(farm, monkeypatch):
    farm.save()
    with monkeypatch.context() as forgetful:
        forgetful.setattr(farm.bucket, "put", lambda name, content: None)
        for _ in range(40):
            with pytest.raises(BucketError, match="doesn't give back"):
                farm.save()
    assert farm.save().number == 2


def test_an_old_key_opens_nothing_new_and_once_the_new_one_is_confirmed_nothing_at_all(farm, monkeypatch):
    monkeypatch.setattr(reading, "this_computer", lambda: "a laptop")
    farm.save()
    farm.writer.confirm(Reader(farm.bucket, SECRET).code.upper())
    secret, public = new_key()
    assert farm.save([public]).sent_bytes < 3000

    def two_days_later():
        farm.now_ns += 2 * DAY
        farm.save([public])
        farm.tidy()

    two_days_later()
    with pytest.raises(InputError, match="doesn't open round 3"):
        farm.ask(TOTAL)
    assert not farm.writer.claim.is_key_confirmed and farm.ask(TOTAL, number=1) == [(6,)]
    with pytest.raises(InputError, match="not the code"):
        farm.writer.confirm(Reader(farm.bucket, SECRET, 1).code)
    farm.writer.confirm(Reader(farm.bucket, secret).code)
    two_days_later()
    with pytest.raises(InputError, match="no round 1"):
        farm.ask(TOTAL, number=1)
    assert farm.ask(TOTAL, secret) == [(6,)]


def test_after_a_change_of_keys_an_earlier_copy_of_the_folder_opens_no_new_round(farm, tmp_path):
    farm.save()
    shutil.copytree(farm.folder.path, tmp_path / "stolen")
    farm.save([new_key()[1]])
    with Farm(tmp_path / "stolen", farm.bucket).opened() as stolen:
        assert [bool(stolen.writer._read(name)) for name in named(farm.bucket, "rounds")] == [True, False]


def test_the_writers_own_computer_gets_no_code(farm):
    farm.save()
    assert Reader(farm.bucket, SECRET).code is None


def refuses(farm, error=NotOursError):
    before = dict(farm.bucket.objects)
    farm.now_ns += 9 * DAY
    for _ in range(2):
        with pytest.raises(error):
            farm.save()
        farm.read("pump", 7)
        farm.forget()
    return farm.bucket.objects == before


def test_a_new_folder_and_a_copy_leave_the_backup_alone(farm, tmp_path):
    farm.save()
    with Farm(tmp_path / "new", farm.bucket).opened() as new:
        assert refuses(new)
        new.writer.take_over()
        assert refuses(new)
    shutil.copytree(farm.folder.path, tmp_path / "copy")
    with Farm(tmp_path / "copy", farm.bucket).opened() as copy:
        assert refuses(copy, TakeOverError)
        farm.save()
        copy.writer.take_over()
        assert refuses(copy)
    assert farm.save().number == 3


@pytest.mark.slow
def test_a_copy_is_known_though_its_folder_has_the_same_inode_as_the_roots_of_two_disks_do(tmp_path):
    with Farm(tmp_path / "data").opened() as farm:
        farm.save()
    shutil.copy(farm.folder.catalog.rename(tmp_path / "original.db"), farm.folder.catalog)
    with farm.opened():
        assert refuses(farm, TakeOverError)


@pytest.mark.parametrize("is_older", [False, True])
def test_a_folder_whose_catalog_was_replaced_leaves_the_backup_alone_for_good(tmp_path, is_older):
    with Farm(tmp_path / "data").opened() as farm:
        farm.read("pump", 1)
    older = farm.folder.catalog.read_bytes()
    with farm.opened():
        farm.read("pump", 2)
        farm.save()
    shutil.rmtree(farm.folder.history)
    farm.folder.catalog.write_bytes(older if is_older else b"")
    with farm.opened():
        assert refuses(farm) and refuses(farm)


def test_a_restored_folder_writes_only_once_it_takes_over_and_then_the_old_one_stops(farm, tmp_path):
    farm.photo(bytes(range(256)) * 99)
    farm.save()
    (reader := Reader(farm.bucket, SECRET)).restore(tmp_path / "new")
    reader.leave_claim(tmp_path / "new", take_over=False)
    with Farm(tmp_path / "new", farm.bucket).opened() as new:
        assert refuses(new, TakeOverError)
        new.writer.take_over()
        assert new.save().sent_bytes < 5000
        assert refuses(farm)
        for _ in range(3):
            farm.now_ns += 2 * DAY
            new.save()
            assert not new.tidy()
        assert reader.name not in farm.bucket.objects
        assert new.restored(tmp_path / "again") == everything(new.folder.path)


def test_a_writer_that_began_at_an_empty_address_gives_way_to_one_that_finished_first(
    farm, tmp_path, monkeypatch
):
    put = farm.bucket.put

    def overtaken(name, content):
        monkeypatch.setattr(farm.bucket, "put", put)
        farm.save()
        put(name, content)

    with Farm(tmp_path / "slow", farm.bucket).opened() as slow:
        monkeypatch.setattr(farm.bucket, "put", overtaken)
        with pytest.raises(VedetteError, match="didn't write"):
            slow.save()
    assert farm.save().number == 2


def test_a_backup_is_still_its_writers_when_the_store_gets_another_name(farm):
    farm.save()
    farm.bucket.address = Address.parse("https://nas.example.org/backups/farm")
    farm.forget()
    assert farm.save().number == 2
