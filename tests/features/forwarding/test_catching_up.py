import shutil

import msgspec
import pytest
import sqlalchemy as sa
import zstandard
from msgspec import structs

from tests.features.forwarding.estate import CENTRE, RULE, assert_same, pour, restart
from tests.support.photos import put_photo
from vedette.core.batch import Batch, Parsed
from vedette.core.errors import ForbiddenError, InputError, LimitError
from vedette.core.series import Series
from vedette.core.times import HOUR, MINUTE
from vedette.features.forwarding.forwarder import Terms
from vedette.features.forwarding.parcel import MOST_BYTES, Parcel, unpack
from vedette.store import journal, schema
from vedette.store.blocks import Search


def back_up(node):
    """Gives the function that restores it."""
    node.stop()
    shutil.copytree(node.path, copy := node.path.with_name("backup"))
    node.start()

    def restore():
        node.stop()
        shutil.rmtree(node.path)
        copy.rename(node.path)
        node.start()

    return restore


def journaled(node):
    with node.site.store.database.read() as connection:
        return connection.scalar(sa.select(sa.func.sum(schema.journal.c.readings)))


@pytest.mark.slow
def test_history_and_journal_arrive_in_bounded_parcels_though_receipts_are_lost(node):
    centre, edge = node("centre"), node("north")
    pour(edge, 9000)
    pour(edge, 10, device="small")
    restart(edge)
    edge.config = structs.replace(edge.config, centre=node("other", CENTRE).config.centre)
    restart(edge)
    edge.exchange(centre)
    pour(edge, 7000)
    pour(edge, 20, mode="manual")
    for answered in (False, True, True, False, True, True):
        edge.exchange(centre, 1 << 14, answered)
    restart(edge)
    restart(centre)
    sizes = edge.sync(centre, 1 << 14)
    assert len(sizes) > 4
    assert max(sizes) < 1 << 14
    assert_same(edge, centre)
    assert_same(edge, centre, "small")
    assert centre.site.store.history.counted()[1]["count"].sum() == 16_030


def test_the_journal_waits_for_the_centre_until_the_entry_is_removed(node):
    centre, edge = node("centre"), node("north", CENTRE)
    edge.sync(centre)
    pour(edge, 500)
    pour(edge, 1)
    restart(edge)
    assert journaled(edge) == 501
    edge.site.forwarder.pack(edge.terms, 0)
    assert edge.site.forwarder.backlog.readings == 501
    edge.config = structs.replace(edge.config, centre=())
    restart(edge)
    restart(edge)
    assert journaled(edge) == 0
    edge.sync(centre)
    assert_same(edge, centre)


@pytest.mark.slow
def test_past_its_bound_the_journal_is_trimmed_and_the_history_fills_in(node, monkeypatch):
    monkeypatch.setattr("vedette.features.forwarding.forwarder.MOST_HELD", 1000)
    centre, edge = node("centre"), node("north", CENTRE)
    pour(edge, 10)
    edge.sync(centre)
    pour(edge, 2000, mode="manual")
    edge.site.forwarder.pack(edge.terms, 0)
    restart(edge)
    restart(edge)
    assert journaled(edge) == 0
    edge.sync(centre)
    assert_same(edge, centre)


def test_a_start_finds_the_lasting_records_without_going_through_the_journal(node):
    database, plans = node("north", CENTRE).site.store.database, []
    with database.read() as connection:

        @sa.event.listens_for(connection, "before_cursor_execute")
        def explain(_connection, cursor, statement, parameters, *_):
            plans.extend(cursor.execute(f"EXPLAIN QUERY PLAN {statement}", parameters).fetchall())

        assert list(journal.entries(connection, 0, lasting_only=True))
    assert "ix_journal_lasting" in str(plans)


@pytest.mark.slow
def test_a_centre_that_was_restored_gets_again_what_it_lost(node):
    centre, edge = node("centre"), node("north", CENTRE + RULE)
    pour(edge, 100)
    put_photo(edge.site.store.media, edge.now_ns)
    edge.sync(centre)
    restore = back_up(centre)
    pour(edge, 200, mode="manual")
    put_photo(edge.site.store.media, edge.now_ns, seed=1)
    edge.measure(-18, -5)
    edge.sync(centre)
    restart(edge)
    assert journaled(edge) <= 1
    restore()
    assert centre.alerts() == []
    edge.sync(centre)
    assert_same(edge, centre)
    assert [alert.state for alert in centre.alerts() if alert.finding.rule] == ["open"]
    assert centre.site.store.media.count(Search("photo", "cam@north")) == 2


@pytest.mark.slow
def test_a_site_that_was_restored_goes_on_and_the_alert_that_it_forgot_ends(node):
    centre, edge = node("centre"), node("north", CENTRE + RULE)
    pour(edge, 100)
    edge.sync(centre)
    restore = back_up(edge)
    edge.measure(-18, -18, -18, -5)
    edge.sync(centre)
    restore()
    for _ in range(2):
        pour(edge, 301)
        edge.sync(centre)
    assert_same(edge, centre)
    assert [alert.state for alert in centre.alerts() if alert.finding.rule] == ["withdrawn"]


@pytest.mark.slow
def test_summaries_keep_the_extremes_and_the_rest_follows_once_they_are_switched_off(node):
    centre, edge = node("centre"), node("north", CENTRE)
    edge.terms = Terms(5 * MINUTE, HOUR)
    edge.sync(centre)
    pour(edge, 7199)
    put_photo(edge.site.store.media, edge.now_ns)
    edge.sync(centre)
    all_, sent = edge.stored("tank", "level"), centre.stored("tank@north", "level")
    assert len(sent) == 6
    assert {min(all_, key=lambda pair: pair[1]), max(all_, key=lambda pair: pair[1]), all_[-1]} <= set(sent)
    assert centre.site.store.media.count(Search("photo")) == 0
    edge.terms = Terms(5 * MINUTE)
    restart(edge)
    edge.sync(centre)
    assert_same(edge, centre)
    assert centre.site.store.media.count(Search("photo")) == 1


def test_a_second_server_under_one_name_is_refused_until_the_first_is_quiet(node):
    centre, first, second = node("centre"), node("north", CENTRE), node("spare", CENTRE)
    second.name = "north"
    first.sync(centre)
    with pytest.raises(ForbiddenError, match="Another server is forwarding"):
        second.sync(centre)
    pour(second, 600)
    second.sync(centre)
    assert_same(second, centre)


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"version": 2}, "Upgrade the centre first"),
        ({"readings": {"counts": b"\1\0\0\0"}}, "columns differ"),
        ({"readings": {"counts": b"\1"}}, "can't be read"),
        ({"states": [["a", "b", 1 << 63, "c"]]}, "can't be read"),
        ({"photos": [{"content_type": "text/html"}]}, "text/html"),
    ],
)
def test_a_bad_parcel_is_refused_with_its_cause(fields, cause):
    plain = msgspec.msgpack.encode({"version": 1, "folder": "f", "after": 0} | fields)
    with pytest.raises(InputError, match=cause):
        unpack(zstandard.compress(plain), Parcel)


def test_a_parcel_that_unpacks_past_the_limit_is_refused():
    with pytest.raises(LimitError):
        unpack(zstandard.compress(bytes(MOST_BYTES + 1), 1), Parcel)


@pytest.mark.slow
def test_a_busy_senders_readings_count_as_waiting_and_arrive(node):
    centre, edge = node("centre"), node("north", CENTRE)
    edge.sync(centre)
    store = edge.site.store
    series = store.series.add(Series("tank", "level"))
    for number in range(5):
        with store.journal.committing_here():
            parsed = Parsed(Batch.of([series], [edge.now_ns - 5 + number], [number]))
            stored = edge.site.intake.submit(parsed, "test")
        stored.result()
    edge.exchange(centre, answered=False)
    assert edge.site.forwarder.backlog.readings == 5
    edge.sync(centre)
    assert [value for _, value in centre.stored("tank@north", "level")] == [0, 1, 2, 3, 4]
