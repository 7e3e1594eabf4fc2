"""What the owner is told of the backup, on a clock of the test's."""

from contextlib import contextmanager

import pytest

from tests.support.buckets import URL, MemoryBucket
from tests.support.sites import SiteSettings, open_site
from vedette.core.errors import InputError
from vedette.core.times import DAY, HOUR, MINUTE
from vedette.formats.settings import convert_settings
from vedette.store.backup.encryption import new_key
from vedette.store.folder import Folder

SECRET, PUBLIC = new_key()
ENTRY = {"url": URL, "access_key": "a", "secret_key": "b", "encrypt_to": PUBLIC}


class Owner:
    def __init__(self, path):
        self.path, self.now_ns = path, 20_000 * DAY
        self.bucket = MemoryBucket(self.clock)

    def clock(self):
        return self.now_ns

    @contextmanager
    def serving(self, folder="data"):
        with open_site(
            Folder(self.path / folder), self.clock, steady=self.clock, uptime=self.clock
        ) as self.site:
            self.configure(ENTRY)
            yield

    def configure(self, *entries):
        self.site.configure(convert_settings({"offsite": entries}, SiteSettings))

    def after(self, span_ns):
        """Let time pass, and return the state and the kinds of the open alerts."""
        self.now_ns += span_ns
        for _ in range(2):
            self.site.offsite.step()
        return self.site.offsite.status().state, [one.kind for one in self.alerts() if one.ended_ns is None]

    def alerts(self):
        return self.site.store.alerts.newest()

    def confirm(self):
        writer = self.site.offsite.backup.writer
        self.site.offsite.confirm(writer._code(writer.claim.keys[0]))


@pytest.fixture
def owner(tmp_path, monkeypatch):
    owner = Owner(tmp_path)
    monkeypatch.setattr("vedette.features.offsite.service.Bucket", lambda *_: owner.bucket)
    monkeypatch.setattr("vedette.features.offsite.service.start_thread", lambda name, job: job())
    return owner


def test_an_overdue_backup_is_an_alert_that_only_a_new_round_ends(owner):
    with owner.serving():
        assert owner.after(0) == ("key not confirmed", [])
        owner.confirm()
        assert owner.after(5 * MINUTE) == ("up to date", [])
        owner.bucket.is_down = True
        assert owner.after(59 * MINUTE) == ("failing", [])
        assert owner.after(2 * MINUTE) == ("overdue", ["overdue"])
        assert "The store is down." in owner.alerts()[0].summary
        owner.configure(ENTRY | {"overdue": "30d"})
        assert owner.after(MINUTE)[1] == ["overdue"]
    with owner.serving():
        assert owner.after(0) == ("overdue", ["overdue"])
        owner.bucket.is_down = False
        assert owner.after(MINUTE) == ("up to date", [])
        assert [one.withdrawn for one in owner.alerts()] == [None]


@pytest.mark.slow
def test_restarts_do_not_put_off_the_alert_and_taking_the_backup_away_is_no_recovery(owner):
    owner.bucket.is_down = True
    for expected in ([], [], ["overdue"]):
        with owner.serving():
            assert owner.after(0)[1] == expected
        owner.now_ns += 40 * MINUTE
    with owner.serving():
        owner.configure()
        assert owner.after(0) == ("off", [])
        assert "taken out of the settings" in owner.alerts()[0].withdrawn


@pytest.mark.slow
def test_a_round_that_hangs_is_overdue_but_a_long_stop_is_not(owner, monkeypatch):
    with owner.serving():
        owner.after(0)
        owner.confirm()
    owner.now_ns += 3 * DAY
    with owner.serving():
        assert owner.after(0) == ("up to date", [])
        monkeypatch.setattr("vedette.features.offsite.service.start_thread", lambda name, job: None)
        assert owner.after(61 * MINUTE) == ("overdue", ["overdue"])


@pytest.mark.slow
def test_a_key_that_nobody_has_shown_is_an_alert_after_a_day(owner):
    with owner.serving():
        owner.after(0)
        assert owner.after(25 * HOUR) == ("key not confirmed", ["key not confirmed"])
        owner.confirm()
        assert owner.after(0) == ("up to date", [])
        owner.configure(ENTRY | {"encrypt_to": new_key()[1]})
        assert owner.after(0) == ("key not confirmed", [])


@pytest.mark.slow
def test_damage_is_an_alert_until_a_later_audit_finds_none(owner):
    with owner.serving():
        owner.after(0)
        owner.confirm()
        lost = max(owner.bucket.objects, key=lambda name: len(owner.bucket.objects[name]) * ("parts" in name))
        del owner.bucket.objects[lost]
        assert owner.after(6 * HOUR) == ("damaged", ["damaged"])
        assert lost in owner.alerts()[0].summary
        assert owner.after(MINUTE)[1] == ["damaged"] and lost in owner.bucket.objects
        assert owner.after(HOUR) == ("up to date", [])


@pytest.mark.slow
def test_a_store_that_deletes_nothing_is_named_and_still_gets_its_rounds(owner):
    with owner.serving():
        owner.after(0)
        owner.confirm()
        owner.bucket.may_delete = False
        assert [owner.after(13 * HOUR)[1] for _ in range(5)][-1] == ["not tidied"]
        owner.bucket.may_delete = True
        assert owner.after(HOUR) == ("up to date", [])


@pytest.mark.slow
def test_a_new_folder_says_at_once_that_the_backup_is_not_its_own(owner):
    with owner.serving():
        owner.after(0)
    with owner.serving("new"):
        assert owner.after(0) == ("refused", ["refused"])
        with pytest.raises(InputError, match="nothing that this data folder could take over"):
            owner.site.offsite.take_over()


@pytest.mark.slow
def test_an_outage_does_not_end_a_refusal(owner):
    with owner.serving():
        owner.after(0)
        owner.bucket.put("rounds/000000000002-0123456789abcdef", b"a successor's")
        assert owner.after(5 * MINUTE) == ("refused", ["refused"])
        owner.bucket.is_down = True
        assert owner.after(MINUTE) == ("failing", ["refused"])


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"encrypt_to": SECRET}, "takes the public key"),
        ({"encrypt_to": " "}, 'starts with "age1"'),
        ({"secret_key": ""}, "`secret_key` is missing"),
        ({"every": "1h"}, "at least twice"),
        ({"keep": "1m"}, "an hour or more"),
    ],
)
def test_a_mistake_in_the_settings_is_named(change, said):
    with pytest.raises(InputError, match=said) as refusal:
        convert_settings({"offsite": [ENTRY | change]}, SiteSettings)
    assert "AGE-SECRET" not in str(refusal.value)
