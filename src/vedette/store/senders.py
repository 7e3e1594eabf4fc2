"""Tells a lone sender, whose write can wait for company, from a busy one, which waiting would throttle.

A busy sender writes more often than patient writes are committed. That shows in what it writes to, or else
in its address. But many devices may share an address, and then one of them is always about to come. So each
wait is also a trial: a crowd goes on writing when nobody is answered, and senders that are held up can't.
"""

import time
from collections import OrderedDict
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from math import inf

from vedette.store.group_commit import PATIENCE_S

PROMPT_S = 0.25
"""A sender that is back within this long of its answer was held up by its last write."""
OFTEN_S = PATIENCE_S + 0.1
"""Even while it is being throttled, a busy sender's writes are closer together than this."""
CHANCE = 0.125
"""About this share of a crowd's commits is followed by a write that passes for a busy sender's."""
SILENCE_SHARE = 0.25
"""Only so much of an address's silence counts as a sign of a loop, since a crowd has its gaps too."""
TELLING_WAIT_S = 0.1
"""A shorter wait says too little of an address."""
BELIEVED_S = 10.0
"""After this long, an address has to wait once more, in case it has become a crowd's."""


@dataclass(slots=True)
class _Habit:
    answered_s: float = -inf
    prompt_s: float = 0.0
    """A write that comes within this long of an answer was waiting for it."""
    measured_s: float = -inf
    waiting: int = 0
    first_s: float = -inf
    last_s: float = -inf
    """When the first and the last of the waiting writes came."""

    def has_paused(self, now_s: float) -> bool:
        return now_s - self.answered_s > PROMPT_S and now_s - self.last_s > OFTEN_S

    def is_loop(self, now_s: float) -> bool:
        """Take note of a write, and say whether it was waiting for the last answer."""
        if self.has_paused(now_s):
            self.prompt_s = 0
        if not self.waiting:
            self.first_s = now_s
        self.waiting, self.last_s = self.waiting + 1, now_s
        return now_s - self.answered_s < self.prompt_s and now_s - self.measured_s < BELIEVED_S

    def answer(self, now_s: float) -> None:
        if self.waiting and (waited_s := now_s - self.first_s) >= TELLING_WAIT_S:
            silent_s, writing_s = now_s - self.last_s, self.last_s - self.first_s
            if silent_s > writing_s:  # This adds up, since a slow loop waits only briefly, but each time.
                self.prompt_s += SILENCE_SHARE * (silent_s - writing_s)
            else:
                self.prompt_s = CHANCE * waited_s / (self.waiting - 1)
            self.measured_s = now_s
        self.waiting, self.answered_s = 0, now_s


class Senders:
    """For one thread. An `address` says where a write is from, and a `subject` what it is about."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._habits: OrderedDict[Hashable, _Habit] = OrderedDict()
        self._written_s: OrderedDict[Hashable, float] = OrderedDict()

    def can_wait(self, address: Hashable, subject: Hashable) -> bool:
        """Note a write, which has to be `answered` later, and say whether its sender has time."""
        now_s = self._clock()
        is_often = now_s - self._written_s.pop(subject, -inf) < OFTEN_S
        self._written_s[subject] = now_s
        is_loop = self._habit(address).is_loop(now_s)
        self._forget(now_s)
        return not (is_often or is_loop)

    def answered(self, address: Hashable) -> None:
        """Note the end of a write. The others that were waiting at its address shared its commit."""
        self._habit(address).answer(self._clock())

    def _habit(self, address: Hashable) -> _Habit:
        habit = self._habits.setdefault(address, _Habit())
        self._habits.move_to_end(address)
        return habit

    def _forget(self, now_s: float) -> None:
        """Both are in the order of their last use, and the newest entry of each stays."""
        while now_s - next(iter(self._written_s.values())) > OFTEN_S:
            self._written_s.popitem(last=False)
        while not (first := next(iter(self._habits.values()))).waiting and first.has_paused(now_s):
            self._habits.popitem(last=False)
