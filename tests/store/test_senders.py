"""Senders in simulated time, in front of a journal that has no spare commits."""

import heapq
import itertools
import random
from collections import Counter
from typing import NamedTuple

import pytest

from vedette.store.group_commit import PATIENCE_S
from vedette.store.senders import Senders

SPAN_S, SYNC_S = 100, 0.001


class Writer(NamedTuple):
    name: str
    address: str
    first_s: float
    pause_s: float
    """From an answer to its next write."""
    subjects: int = 1
    hiccup_s: float = 0
    """Every twentieth pause is longer by this."""


def crowd(moment, count=200, address=lambda number: "router"):
    return [Writer(f"device {number}", address(number), moment(number), 10) for number in range(count)]


def run(writers):
    """The commits a second, and each writer's writes a second."""
    now_s, commits, sent, waiting, due_s, ration_s = 0, 0, Counter(), [], None, 0
    senders, coming = Senders(lambda: now_s), sorted((one.first_s, one.first_s, one) for one in writers)
    while now_s < SPAN_S:
        if due_s is None or (coming and coming[0][0] < due_s):
            now_s, planned_s, writer = heapq.heappop(coming)
            sent[writer.name] += 1
            sender = writer.address, (writer.name, sent[writer.name] % writer.subjects)
            waiting.append((writer, planned_s))
            wanted_s = max(now_s + SYNC_S, ration_s if senders.can_wait(*sender) else 0)
            due_s = min(due_s or wanted_s, wanted_s)
            continue
        now_s, due_s, commits = due_s, None, commits + 1
        ration_s = now_s + PATIENCE_S if now_s >= ration_s else ration_s
        for writer, planned_s in waiting:
            senders.answered(writer.address)
            next_s = writer.pause_s + (planned_s if writer.pause_s > PATIENCE_S else now_s)
            next_s += writer.hiccup_s * (sent[writer.name] % 20 == 0)
            heapq.heappush(coming, (next_s, next_s, writer))
        waiting = []
    return commits / SPAN_S, {name: count / SPAN_S for name, count in sent.items()}


def at_random(number):
    return random.Random(number).uniform(0, 10)


@pytest.mark.parametrize(
    "devices",
    [
        crowd(at_random, address=str),
        crowd(at_random),
        crowd(at_random, 2000),
        crowd(lambda number: number / 20),
        crowd(lambda number: number / 500),
        [one._replace(first_s=one.first_s / 10, pause_s=1) for one in crowd(at_random, 50, address=str)],
    ],
    ids=["own addresses", "one address", "ten times as many", "evenly spaced", "all at once", "each second"],
)
def test_slow_devices_share_commits(devices):
    commits, _ = run(devices)
    assert commits < 1.3 / PATIENCE_S


@pytest.mark.parametrize("pause_s", [0.002, 0.03, 0.15, 0.3])
@pytest.mark.parametrize("subjects", [1, 1000])
@pytest.mark.parametrize("others", [[], crowd(at_random)], ids=["alone", "beside a crowd"])
def test_a_loop_keeps_its_pace(pause_s, subjects, others):
    _, paces = run([Writer("loop", "laptop", 5, pause_s, subjects), *others])
    assert paces["loop"] > 0.85 / (pause_s + SYNC_S)


@pytest.mark.parametrize(("pause_s", "subjects"), [(0.002, 1000), (0.002, 1), (0.15, 1)])
def test_a_loop_keeps_its_pace_at_a_crowds_address(pause_s, subjects):
    _, paces = run([Writer("loop", "router", 5, pause_s, subjects), *crowd(at_random)])
    assert paces["loop"] > 0.85 / (pause_s + SYNC_S)


def test_a_loop_with_hiccups_keeps_its_pace():
    _, paces = run([Writer("loop", "laptop", 0, 0.002, 1000, hiccup_s=0.1)])
    assert paces["loop"] > 0.85 / (0.002 + 0.1 / 20 + SYNC_S)


@pytest.mark.parametrize(
    "pauses_s", [[0.01] * 8, [0.1, 0.3], [0.05] * 20], ids=["quick", "unlike", "a distant client's window"]
)
def test_several_loops_at_one_address_keep_their_pace(pauses_s):
    loops = [Writer(str(at), "laptop", at / 100, pause_s, 1000) for at, pause_s in enumerate(pauses_s)]
    _, paces = run(loops)
    assert all(paces[loop.name] > 0.85 / (loop.pause_s + SYNC_S) for loop in loops)


def test_senders_that_have_gone_are_forgotten():
    senders = Senders(itertools.count().__next__)
    for number in range(1000):
        senders.can_wait(number, number)
        senders.answered(number)
    assert len(senders._habits) + len(senders._written_s) < 20
