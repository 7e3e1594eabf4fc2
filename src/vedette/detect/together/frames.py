"""The kernel: joins each group's readings into frames, which hold one value for every member."""

import math

from vedette.core.arrays import Flags, Floats, Floats32, Ids, Ints, Row, Structs
from vedette.core.kernels import borrowing
from vedette.core.times import EARLIEST, HOUR, LATEST, MINUTE
from vedette.detect.together import judge, relations
from vedette.detect.together.state import DAY_SLOTS, NOBODY

MAX_FRAME_NS = 5 * MINUTE
"""The members' readings are compared in frames of this length."""
FRAMES_PER_AGE = 512
"""A young group has shorter frames, so that a short recording of fast sensors is enough to learn from."""
YOUNG_FIT_FRAMES, FIT_FRAMES = 8, 64
"""The relations are fitted anew after so many frames, in a young group and in a grown one."""
CARRIED_GAPS, MAX_CARRIED_NS = 3, 2 * HOUR
"""A member's last reading stands for it through that many of its usual gaps, and this long at most."""
PACE_GAPS = 8
"""The usual gap is an average over this many."""
MAX_MAGNITUDE = 1e30
"""Larger values are cut to this, which single precision can still hold."""


@borrowing
def watch(
    rows: Structs,
    series: Ids,
    times_ns: Ints,
    values: Floats,
    vouched: Flags,
    leaders: Ids,
    scores: Floats32,
    abnormal: Flags,
    closed: Flags,
    work: Floats,
    start: int,
) -> int:
    """Go on from `start`, and stop at a reading whose series has something to report.

    A new series joins the group that `leaders` names; while that is empty, the kernel stops before its
    reading. `closed` is set for each leader whose group closed a frame.
    """
    for index in range(start, len(series)):
        member, time_ns = rows[series[index]], times_ns[index]
        if member.leader == NOBODY:
            if not len(leaders):
                return index
            member.leader, group = leaders[index], rows[leaders[index]]
            group.members[group.size] = series[index]
            group.size += 1
        group = rows[member.leader]
        if group.size < 2 or time_ns <= member.last_ns:
            continue
        if time_ns >= group.frame_end_ns:
            closed[member.leader] = True
            _next_frame(rows, group, time_ns, work)
        if member.last_ns != EARLIEST:
            member.pace_ns += (float(time_ns) - member.last_ns - member.pace_ns) * (1 / PACE_GAPS)
        member.last_ns, member.last = time_ns, min(max(values[index], -MAX_MAGNITUDE), MAX_MAGNITUDE)
        member.vouched = vouched[index]
        if time_ns >= group.frame_start_ns:
            member.total += member.last
            member.count += 1
        if len(scores) and member.strain >= 0:
            score = member.strain / (1 + member.strain)
            if not scores[index] >= score:
                scores[index] = score
            abnormal[index] |= member.abnormal
        if member.broken != member.told:
            return index
    return len(series)


@borrowing
def _next_frame(rows: Structs, group: Row, time_ns: int, work: Floats) -> None:
    if group.frame_end_ns == EARLIEST:
        group.born_ns = time_ns
    else:
        _close(rows, group, work)
    length_ns = 1 + int(min((float(time_ns) - group.born_ns) / FRAMES_PER_AGE, MAX_FRAME_NS - 1))
    group.frame_start_ns, group.frame_end_ns = time_ns, min(time_ns, LATEST - length_ns) + length_ns


@borrowing
def _close(rows: Structs, group: Row, work: Floats) -> None:
    for slot in range(group.size):
        member = rows[group.members[slot]]
        if member.count:
            member.value = member.total / member.count
        else:
            age_ns = float(group.frame_start_ns) - member.last_ns
            member.value = (
                member.last if age_ns <= min(CARRIED_GAPS * member.pace_ns, MAX_CARRIED_NS) else math.nan
            )
        member.total, member.count = 0.0, 0
        relations.drop_lone_leap(member)

    strain = 0.0
    for slot in range(group.size):
        member = rows[group.members[slot]]
        judge.measure(rows, group, member)
        if member.strain > strain * member.strictness:
            strain = member.strain / member.strictness
    hour = group.frame_start_ns // HOUR % DAY_SLOTS
    if group.culprit != NOBODY:
        judge.follow(rows, group, strain)
    elif strain > 1:
        judge.blame(rows, group, hour)
    if group.culprit != NOBODY:
        return

    for slot in range(group.size):
        judge.set_bar(rows[group.members[slot]])
    relations.learn(rows, group, hour, work)
    group.group_frames += 1
    if not group.group_frames % (YOUNG_FIT_FRAMES if group.group_frames < FRAMES_PER_AGE else FIT_FRAMES):
        relations.fit(rows, group, work)
