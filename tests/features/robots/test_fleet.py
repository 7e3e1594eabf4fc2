import pytest

from tests.support.sites import open_site
from vedette.core.access import Grant, Role
from vedette.core.batch import Batch, Parsed
from vedette.core.errors import InputError, NotFoundError, StoreError
from vedette.core.series import Series
from vedette.core.times import DAY, HOUR, MINUTE, SECOND
from vedette.features.robots.patrol.messages import DRIVEN, Order, RobotReport, RobotStatus
from vedette.simulate.robot.world import building
from vedette.store.folder import Folder

LAYOUT = building()


class Clock:
    now_ns = 20_000 * DAY

    def __call__(self):
        return self.now_ns


@pytest.fixture
def site(tmp_path):
    with open_site(Folder(tmp_path), Clock()) as site:
        site.fleet.hear(RobotReport("rover", RobotStatus(), LAYOUT))
        yield site


def orders(site, **report):
    robot = site.fleet.hear(RobotReport("rover", RobotStatus(), **report))
    return site.fleet.dispatches(robot, site.clock())


def test_an_order_is_repeated_until_it_is_taken_or_expires_and_is_audited(site):
    site.fleet.send("rover", "freezer", "Ada")
    [first] = orders(site)
    assert orders(site) == [first]
    assert orders(site, taken=[first.id]) == []
    site.fleet.send("rover", "back door", "Ada")
    site.clock.now_ns += 11 * SECOND
    assert orders(site) == []
    assert [(act.who, act.action, act.detail) for act in site.store.activity.newest()] == [
        ("Ada", "had an order to a robot expire", "rover: look back door"),
        ("Ada", "sent a robot to look", "rover: back door"),
        ("Ada", "sent a robot to look", "rover: freezer"),
    ]


def test_only_the_newest_order_to_drive_counts_and_a_drive_is_audited_once(site):
    for speed in (1, 1, 0):
        site.fleet.order("rover", Order("drive", speed=speed), "Ada")
    assert [(one.order.speed, one.valid_s) for one in orders(site)] == [(0, 0.25)]
    assert site.store.activity.count() == 1


def test_only_a_stop_waits_for_a_robot_that_is_out_of_touch(site):
    site.clock.now_ns += MINUTE
    assert {one.unavailable for one in site.fleet.lookouts()} == {"is out of touch"}
    with pytest.raises(InputError, match="rover is out of touch"):
        site.fleet.send("rover", "freezer", "Ada")
    site.fleet.order("rover", Order("stop"), "Ada")
    site.clock.now_ns += DAY
    assert [one.order.action for one in orders(site)] == ["stop"]


def test_a_stop_outlasts_restarts_until_the_robot_has_taken_it(tmp_path):
    with open_site(Folder(tmp_path), Clock()) as site:
        orders(site, layout=LAYOUT)
        site.fleet.order("rover", Order("stop"), "Ada")
    for is_taken in (False, True):
        with open_site(Folder(tmp_path), Clock()) as site:
            [stop] = orders(site, layout=LAYOUT)
            assert stop.order.action == "stop"
            orders(site, taken=[stop.id] * is_taken)
    with open_site(Folder(tmp_path), Clock()) as site:
        assert orders(site, layout=LAYOUT) == []


def test_a_robot_is_known_after_a_restart_until_it_is_removed(tmp_path):
    with open_site(Folder(tmp_path), Clock()) as site:
        orders(site, layout=LAYOUT)
    with open_site(Folder(tmp_path), Clock()) as site:
        robot = site.fleet.find("rover")
        assert (robot.layout, robot.unavailable(site.clock())) == (LAYOUT, "is out of touch")
        assert site.fleet.hear(RobotReport("rover", RobotStatus())) is None
        site.fleet.forget("rover")
    with open_site(Folder(tmp_path), Clock()) as site:
        assert site.fleet.robots == {}


def test_a_stop_reaches_a_robot_whose_trouble_cannot_be_stored(site, monkeypatch):
    def fail(*_):
        raise StoreError("The disk is full.")

    site.fleet.order("rover", Order("stop"), "Ada")
    monkeypatch.setattr(site.alerts, "reconcile", fail)
    robot = site.fleet.hear(
        RobotReport("rover", RobotStatus(troubles={"missed": "could not look at freezer"}))
    )
    assert [one.order.action for one in site.fleet.dispatches(robot, site.clock())] == ["stop"]


def test_a_robot_that_is_driven_by_hand_can_be_sent_only_by_an_operator(site):
    robot = site.fleet.hear(RobotReport("rover", RobotStatus("manual", unavailable=DRIVEN)))
    with pytest.raises(InputError, match="driven by hand"):
        site.fleet.send("rover", "freezer", "Vedette")
    site.fleet.order("rover", Order("look", "freezer"), "Ada")
    assert [one.who for one in robot.waiting] == ["Ada"]


def test_checkpoints_are_listed_with_their_places_and_delays(site):
    freezer = site.fleet.lookouts()[1]
    assert (freezer.checkpoint, freezer.place, freezer.unavailable) == ("freezer", "Cold room", None)
    assert 15 < freezer.delay_s < 30
    with pytest.raises(NotFoundError, match="There are: home, freezer"):
        site.fleet.send("rover", "attic", "Ada")


def test_a_trouble_is_one_alert_that_ends_with_it_even_after_a_restart(tmp_path):
    stranded = RobotReport("rover", RobotStatus(troubles={"stranded": "has lost its line"}), LAYOUT)
    for reports in ([stranded, stranded], [stranded], [RobotReport("rover", RobotStatus(), LAYOUT)]):
        with open_site(Folder(tmp_path), Clock()) as site:
            for report in reports:
                site.fleet.hear(report)
            [alert] = site.store.alerts.newest()
            assert (alert.summary, alert.state == "open") == ("rover has lost its line.", report is stranded)


def test_a_checkpoint_that_is_no_longer_visited_is_not_silent_but_the_robot_is(site):
    site.configure(site.settings)
    tags = (("place", "Cold room"),)
    series = [Series("rover", "temperature", tags), Series("rover", "robot_online")]
    ids = [site.store.series.add(one) for one in series]
    for step in range(10):
        site.clock.now_ns += 30 * SECOND
        site.intake.submit(Parsed(Batch.of(ids, [site.clock()] * 2, [4 + step / 10, 1])), "rover").result()
    site.catch_up()
    site.clock.now_ns += HOUR
    site.runner.tick()
    site.store.journal.append().result()
    site.catch_up()
    assert [(alert.source.metric, alert.kind) for alert in site.store.alerts.newest()] == [
        ("robot_online", "silent")
    ]


def open_troubles(site):
    return [(one.source.device, one.kind) for one in site.store.alerts.newest(only_open=True)]


@pytest.mark.parametrize("how", ["revoked", "deleted"])
def test_a_robot_that_is_taken_away_leaves_no_alert_and_is_sent_nowhere(site, how):
    token, _ = site.store.tokens.create(Grant(Role.DEVICE, "rover"), site.clock())
    site.configure(site.settings)
    site.fleet.hear(RobotReport("rover", RobotStatus(troubles={"stranded": "is stranded"})))
    assert open_troubles(site) == [("rover", "stranded")]
    if how == "revoked":
        site.store.tokens.revoke(token)
        site.roster.review()
    else:
        site.identity.remove_device("rover")
    assert open_troubles(site) == [] and site.fleet.lookouts() == []


def test_a_trouble_is_told_under_the_name_that_its_robot_was_merged_into(site):
    stranded = RobotReport("rover", RobotStatus(troubles={"stranded": "is stranded"}), LAYOUT)
    site.fleet.hear(stranded)
    site.identity.merge_device("rover", "scout")
    site.fleet.hear(stranded)
    assert open_troubles(site) == [("scout", "stranded")]
