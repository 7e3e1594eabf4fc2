"""Tells a lone sender, whose write can wait for company, from a busy one, which waiting would throttle.

A busy sender is back as soon as it has its answer. That shows in what it writes to, or else in its address.
But many devices may share an address, and then one of them is always about to come. So each wait also
measures how closely an address's writes follow each other when none is answered. Only a write that comes
much sooner than that after an answer was waiting for it.
"""

import time
from collections import OrderedDict
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from math import inf

PROMPT_S = 0.25
"""A sender that is back within this long was held up by its last write."""
CHANCE = 0.125
"""About this share of a crowd's commits is followed by a write that passes for a busy sender's."""
TELLING_WAIT_S = 0.1
"""A shorter wait says too little of an address."""
BELIEVED_S = 10.0
"""After this long, an address has to wait once more, in case it has become a crowd's."""
SLOWER_BY, JITTER_S, SLOW_IN_A_ROW = 4, 0.02, 3
"""Once so many writes each take this much longer to come than the quickest did, their loop is over."""


@dataclass(slots=True)
class _Habit:
    answered_s: float = -inf
    prompt_s: float = 0.0
    measured_s: float = -inf
    quickest_s: float = inf
    slow: int = 0
    waiting: int = 0
    waiting_since_s: float = 0.0

    def is_loop(self, now_s: float) -> bool:
        """Take note of a write, and say whether it was waiting for the last answer."""
        away_s = now_s - self.answered_s
        self.quickest_s = min(self.quickest_s, away_s)
        self.slow = self.slow + 1 if away_s > SLOWER_BY * self.quickest_s + JITTER_S else 0
        if away_s > PROMPT_S or self.slow >= SLOW_IN_A_ROW or now_s - self.measured_s > BELIEVED_S:
            self.prompt_s = 0
        return away_s < self.prompt_s

    def measure(self, waited_s: float, now_s: float) -> None:
        apart_s = waited_s / (self.waiting - 1) if self.waiting > 1 else inf
        self.prompt_s, self.measured_s = min(CHANCE * apart_s, PROMPT_S), now_s
        self.quickest_s, self.slow = inf, 0


class Senders:
    """For one thread. An `address` says where a write is from, and a `subject` what it is about."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._habits: OrderedDict[Hashable, _Habit] = OrderedDict()
        self._answered_s: OrderedDict[Hashable, float] = OrderedDict()

    def can_wait(self, address: Hashable, subject: Hashable) -> bool:
        """Note a write, which has to be `answered` later, and say whether its sender has time."""
        now_s, habit = self._clock(), self._habit(address)
        if not habit.waiting:
            habit.waiting_since_s = now_s
        habit.waiting += 1
        return not habit.is_loop(now_s) and now_s - self._answered_s.get(subject, -inf) >= PROMPT_S

    def answered(self, address: Hashable, subject: Hashable) -> None:
        """Note the end of a write. The others that were waiting at its address shared its commit."""
        now_s, habit = self._clock(), self._habit(address)
        if habit.waiting and (waited_s := now_s - habit.waiting_since_s) >= TELLING_WAIT_S:
            habit.measure(waited_s, now_s)
        habit.waiting, habit.answered_s = 0, now_s
        self._answered_s[subject] = now_s
        self._answered_s.move_to_end(subject)
        self._forget(now_s)

    def _habit(self, address: Hashable) -> _Habit:
        habit = self._habits.setdefault(address, _Habit())
        self._habits.move_to_end(address)
        return habit

    def _forget(self, now_s: float) -> None:
        """Both are in the order of their last use, and the newest entry of each stays."""
        while now_s - next(iter(self._answered_s.values())) > PROMPT_S:
            self._answered_s.popitem(last=False)
        while (
            not (first := next(iter(self._habits.values()))).waiting and now_s - first.answered_s > PROMPT_S
        ):
            self._habits.popitem(last=False)
