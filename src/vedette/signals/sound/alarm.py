"""Follows a smoke alarm from clip to clip, until it has been heard to stop."""

from collections import deque
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Literal, NamedTuple

import numpy as np
from msgspec import Struct

from vedette.core.arrays import Flags, Floats32
from vedette.core.times import SECOND
from vedette.signals.sound.beeps import REACH, Signal, find_signal, tracks_of
from vedette.signals.sound.frames import SILENCE, STEP_S, moving_mean, steps

QUIET_S = 20
"""So much sound without the alarm shows that it is off."""
BREAK_S = 3.0
"""Clips that are further apart than this don't continue each other."""

_PAUSE = steps(4)
"""A quiet counts once it is longer than any pause between an alarm's beeps."""
_FAINTER_DB = 3.0


class _Clip(NamedTuple):
    end_ns: int
    tracks: Floats32
    is_silent: Flags


class Memory(Struct):
    """What outlasts a restart. It holds no sound."""

    signal: Signal | None = None
    is_gated: bool = False
    """Whether the microphone sent silence before or between the beeps. If not, such silence is its death."""
    quiet: int = 0
    """The frames that have shown the alarm to be off."""
    first_ns: int = 0
    last_ns: int = 0
    """The latest alarm was heard between these times."""


class SmokeAlarm:
    def __init__(self, memory: Memory) -> None:
        self.memory = memory
        self._clips: deque[_Clip] = deque()
        self._lull = 0

    @property
    def state(self) -> Literal["on", "off", "unknown"]:
        if self.memory.signal:
            return "on"
        return "off" if self.memory.quiet >= steps(QUIET_S) else "unknown"

    def hear(self, frames: Floats32, end_ns: int, is_late: bool) -> None:
        """Take the frames of a clip. One that is late may show an alarm, but not that it has stopped."""
        memory, clip = self.memory, _Clip(end_ns, tracks_of(frames), frames.sum(axis=1) < SILENCE)
        before, after = self._neighbours(clip)
        if is_late and memory.first_ns <= end_ns <= memory.last_ns:
            return
        signals = (find_signal(*layout) for layout in _layouts([*before, clip, *after], len(before)))
        was_on = memory.signal is not None
        if signal := next(filter(None, signals), None):
            if not was_on:
                memory.first_ns, memory.last_ns = end_ns, end_ns
                memory.is_gated = _is_gated([*before, clip])
            memory.signal, memory.quiet, self._lull = signal, 0, 0
            memory.last_ns = max(memory.last_ns, end_ns)
        # A long clip may begin with the last beeps of an alarm that was told, and go on to show its end.
        is_sounding = signal and (not was_on or find_signal(clip.tracks, slice(0, len(frames))))
        if not is_late and not is_sounding:
            self._count_quiet(self._shows_no_alarm(clip))

    def _neighbours(self, clip: _Clip) -> tuple[list[_Clip], list[_Clip]]:
        """Remember a clip, and return the recent ones that come just before and after it in time."""
        ordered = sorted(self._clips, key=lambda one: one.end_ns)
        before = _within_reach([one for one in reversed(ordered) if one.end_ns <= clip.end_ns])[::-1]
        after = _within_reach([one for one in ordered if one.end_ns > clip.end_ns])
        self._clips.append(clip._replace(tracks=clip.tracks[-REACH:].copy()))
        while sum(len(one.tracks) for one in self._clips) > 2 * REACH:
            self._clips.popleft()
        return before, after

    def _shows_no_alarm(self, clip: _Clip) -> Flags:
        """A frame shows nothing if the microphone is dead, or if other noise would drown the beeps."""
        memory = self.memory
        is_alive = ~clip.is_silent | memory.is_gated
        if memory.signal is None:
            return is_alive
        levels = moving_mean(clip.tracks[:, memory.signal.track, 0], steps(0.16))
        return is_alive & (levels < memory.signal.level_db - _FAINTER_DB)

    def _count_quiet(self, is_quiet: Flags) -> None:
        memory = self.memory
        for quiet in is_quiet.tolist():
            self._lull = self._lull + 1 if quiet else 0
            if self._lull >= _PAUSE:
                memory.quiet += _PAUSE if self._lull == _PAUSE else 1
        if memory.quiet >= steps(QUIET_S):
            memory.signal, memory.quiet = None, steps(QUIET_S)


def _is_gated(clips: Sequence[_Clip]) -> bool:
    """Return whether sound came again after silence, of which there was more than a recorder's hiccup."""
    is_heard = ~np.concatenate([one.is_silent for one in clips])
    return bool((~np.trim_zeros(is_heard, "b")).sum() >= steps(1))


def _within_reach(clips: Sequence[_Clip]) -> list[_Clip]:
    lengths = np.cumsum([len(one.tracks) for one in clips])
    return list(clips[: int(np.searchsorted(lengths, REACH)) + 1])


def _layouts(clips: Sequence[_Clip], newest: int) -> Iterator[tuple[Floats32, slice]]:
    """Yield each likely way to lay the clips end to end, with the place of the newest in it.

    When a clip comes later than its length accounts for, the network may have held it up, or the recorder may
    have paused. So they are laid out by their times, and also evenly: with no gaps, or with the mean pause
    if every one came late.
    """
    delays_s = [(b.end_ns - a.end_ns) / SECOND - len(b.tracks) * STEP_S for a, b in pairwise(clips)]
    lost = np.array([min(steps(delay_s), REACH) for delay_s in delays_s], int)
    is_break = lost > steps(BREAK_S)
    pauses = lost[~is_break]
    is_pausing = len(pauses) > 1 and pauses.min() > 0 and np.median(pauses) > steps(0.1)
    usual = round(pauses.mean()) if is_pausing else 0
    guesses = (np.where(is_break, lost, guess).clip(0) for guess in (usual, lost))
    for gaps in dict.fromkeys(tuple(guess) for guess in guesses):
        parts = [
            np.pad(clip.tracks, [(gap, 0), (0, 0), (0, 0)], constant_values=np.nan)
            for clip, gap in zip(clips, (0, *gaps), strict=True)
        ]
        end = sum(map(len, parts[: newest + 1]))
        start = end - len(clips[newest].tracks)
        first = max(start - REACH, 0)
        yield np.concatenate(parts)[first : end + REACH], slice(start - first, end - first)
