"""Why didn't it tell me? Each cause is brought about on a site, and then asked for."""

import numpy as np
import pytest

from tests.support.lived import NOON, freezer, lived_site
from vedette.core.incident import Pause
from vedette.core.times import DAY, HOUR, MINUTE
from vedette.replays.why import account_of


@pytest.fixture
def lived(tmp_path):
    with lived_site(tmp_path) as site:
        yield site


def learn(lived, days=21):
    lived.recall(hours := lived.hours(days), freezer(hours))


def warm_spell(lived, by, readings, rest=12):
    """Return the time of its first reading."""
    start_ns = (lived.now_ns // lived.every_ns + 1) * lived.every_ns
    values = freezer((np.arange(readings + rest) + (start_ns - NOON) / lived.every_ns) / 6)
    values[:readings] += by
    lived.live(values, until_told=False)
    return start_ns


def why(lived, at_ns):
    return account_of(lived.services, lived.id, at_ns, 10 * MINUTE)


def test_a_tap_on_the_start_of_a_fault_finds_the_message_that_came_later(lived):
    learn(lived)
    account = why(lived, start_ns := warm_spell(lived, 8, 12))
    [(channel, time_ns)] = account.sent
    assert (account.outcome, channel) == ("told", "Phone") and 0 < time_ns - start_ns < 2 * HOUR
    assert -21 < account.usual[0] < account.usual[1] < -17 and 5 < account.excess < 9


def test_a_finger_that_is_a_little_off_finds_the_brief_peak(lived):
    learn(lived)
    lived.configure(rule=[{"name": "Too warm", "above": -15, "for": "1h"}])
    start_ns = warm_spell(lived, 6, 1)
    account = why(lived, start_ns + 8 * MINUTE)
    assert (account.outcome, account.time_ns, account.unbroken) == ("too small", start_ns, "Too warm")
    assert why(lived, NOON - DAY).outcome == "usual"
    assert why(lived, NOON - 100 * DAY).outcome == "no readings"


def test_still_learning(lived):
    learn(lived, days=0.3)
    assert why(lived, warm_spell(lived, 4, 6)).outcome == "learning"


def test_a_pause_is_remembered_after_it_was_ended(lived):
    learn(lived)
    lived.site.alerts.pause(Pause(id="out", start_ns=NOON))
    start_ns = warm_spell(lived, 8, 12, rest=24)
    lived.site.alerts.resume("out", "")
    assert why(lived, start_ns).outcome == "paused" and not lived.webhook.messages


@pytest.mark.parametrize(
    ("settings", "outcome"),
    [
        ({"channel": None}, "no channel"),
        ({"channel": {"severity": "alarm"}}, "filtered"),
        ({"channel": {"hours": "02:00-04:00"}}, "hours"),
        ({"series": [{"watch": False}]}, "unwatched"),
    ],
)
def test_settings_that_held_it_back(lived, settings, outcome):
    learn(lived)
    lived.configure(**settings)
    assert why(lived, warm_spell(lived, 8, 12)).outcome == outcome and not lived.webhook.messages


def test_a_channel_that_came_later_is_not_said_to_have_been_told(lived):
    learn(lived)
    lived.configure(None)
    start_ns = warm_spell(lived, 8, 12, rest=24)
    lived.configure()
    assert why(lived, start_ns).outcome == "not sent"


def test_a_failing_channel(lived):
    learn(lived)
    lived.webhook.is_down = True
    assert why(lived, warm_spell(lived, 8, 12)).outcome == "failing"


def test_a_verdict_is_named_and_only_for_what_came_after_it(lived):
    learn(lived)
    first_ns = warm_spell(lived, 8, 24, rest=0)
    judged = lived.site.store.alerts.newest(1)[0]
    lived.site.feedback.verdict(judged, False, "owner")
    warm_spell(lived, 0, 0, rest=200)
    lived.webhook.messages.clear()
    account = why(lived, warm_spell(lived, 7, 12))
    assert not lived.webhook.messages
    assert (account.outcome, account.alert.id) == ("verdict", judged.id)
    assert why(lived, first_ns).outcome == "told"


def test_marking_a_missed_event_has_the_next_one_told(lived):
    learn(lived)
    account = why(lived, warm_spell(lived, 3, 3))
    assert account.outcome == "too small"
    lived.site.feedback.mark([lived.id], *account.period_ns, "missed")
    warm_spell(lived, 0, 0, rest=36)
    assert why(lived, warm_spell(lived, 3, 3)).outcome == "told"
