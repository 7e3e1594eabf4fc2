"""Watches a microphone."""

from collections import deque
from typing import Annotated, Any, NamedTuple
from zlib import crc32

import msgspec
import numpy as np
from msgspec import Meta, Struct, field

from vedette.core import words
from vedette.core.arrays import Floats32
from vedette.core.settings import Section
from vedette.core.times import SECOND
from vedette.formats.waveforms.blocks import Encoding, decode_block
from vedette.formats.waveforms.waveform import MAX_CHANNELS, Waveform
from vedette.signals.sound.alarm import BREAK_S, Memory, SmokeAlarm
from vedette.signals.sound.frames import HERTZ, STEP_S, Framer, check_clip, decibels, seconds_of
from vedette.signals.sound.listener import Listener
from vedette.signals.sound.model import SoundModel
from vedette.signals.sound.sounds import bands_of
from vedette.signals.specialist import Concern, Measure, Moment, Observation, Picture, Specialist

RULE = "Smoke alarm"
DEAF_S = 300
"""So much digital silence on end is no quiet room."""

_BANDS_HZ = {"loudness_low": (0, 250), "loudness_mid": (250, 2000), "loudness_high": (2000, 8001)}
_FULL_SCALE = {"int16": 2.0**15, "int32": 2.0**31}


class SoundOptions(Section, frozen=True):
    """These describe bare samples. A WAV file needs none."""

    rate: float | None = None
    encoding: Encoding | None = None
    channels: Annotated[int, Meta(ge=1, le=MAX_CHANNELS)] = 1


class _Stream(NamedTuple):
    """Clips that follow each other."""

    framer: Framer
    listener: Listener | None


class _Saved(Struct):
    alarm: Memory = field(default_factory=Memory)
    silent_s: float = 0.0


class Microphone(Specialist[SoundOptions]):
    Options = SoundOptions
    per_block = ("rate", "encoding", "channels")
    models = (SoundModel,)
    rules = (RULE,)
    stored_as = "waveform"
    is_private = True

    model: SoundModel | None
    _stream: _Stream
    _last_ns: int

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._alarm, self._silent_s = SmokeAlarm(Memory()), 0.0
        self._spectrum: Floats32 | None = None
        self._begin_anew()

    def observe(self, content: bytes, time_ns: int, options: SoundOptions) -> Observation:
        """Judge a clip, which ends at the block's time."""
        clip = _decode(content, options)
        if (mark := (time_ns, crc32(content))) in self._marks:
            return Observation(concerns=None)
        self._marks.append(mark)
        is_late = time_ns < self._last_ns
        since_ns = time_ns if is_late else time_ns - self._last_ns
        continues = since_ns <= (seconds_of(clip) + BREAK_S) * SECOND
        stream = self._stream if continues else self._new_stream()
        frames = stream.framer.frames(clip)
        spectrum = frames.mean(axis=0)
        self._alarm.hear(frames, time_ns, is_late)
        if not is_late:
            self._stream, self._last_ns = stream, time_ns
            self._spectrum = spectrum[: np.searchsorted(HERTZ, clip.rate / 2)]
            is_silent = not np.ptp(clip.samples, axis=1).any()
            self._silent_s = min(self._silent_s + seconds_of(clip), DEAF_S) if is_silent else 0.0

        states: dict[str, str] = {} if is_late else {"smoke_alarm": self._alarm_state()}
        moments = []
        if stream.listener:
            *earlier, latest = stream.listener.hear(bands_of(frames, clip.rate), clip.samples.shape[1])
            states["sound"] = latest.label
            # Clips may come faster than they were recorded, and each state must follow the last clip's.
            room_ns = min(seconds_of(clip) * SECOND, since_ns)
            for label, age_s in earlier:
                share = age_s / max(seconds_of(clip), earlier[0].age_s + STEP_S)
                moments.append(Moment("sound", label, time_ns - round(share * room_ns)))
        return Observation(_measures(spectrum), states, self._concerns(), moments)

    def picture(self) -> Picture | None:
        if self._spectrum is None:
            return None
        hertz, levels = HERTZ[1 : len(self._spectrum)], decibels(self._spectrum[1:]).astype(float).round(1)
        caption = f"It was loudest at {words.number(hertz[levels.argmax()])} Hz."
        if self._silent_s:
            caption = "It held no sound at all."
        axes = {"xaxis": {"title": {"text": "Hz"}}, "yaxis": {"title": {"text": "dBFS"}}}
        line = {"x": hertz.tolist(), "y": levels.tolist(), "name": "Level"}
        return Picture("The last clip", caption, {"data": [line], "layout": axes})

    def set_back(self, now_ns: int) -> None:
        self._begin_anew()
        self._alarm = SmokeAlarm(self._alarm.memory)

    def save(self) -> bytes:
        return msgspec.json.encode(_Saved(self._alarm.memory, self._silent_s))

    def load(self, saved: bytes) -> None:
        known = msgspec.json.decode(saved, type=_Saved)
        self._alarm, self._silent_s = SmokeAlarm(known.alarm), known.silent_s

    def _begin_anew(self) -> None:
        self._stream, self._last_ns = self._new_stream(), 0
        self._marks: deque[tuple[int, int]] = deque(maxlen=64)
        """The time and checksum of the latest clips, to know one that is sent again."""

    def _new_stream(self) -> _Stream:
        return _Stream(Framer(), Listener(self.model) if self.model else None)

    def _alarm_state(self) -> str:
        return "unknown" if self._silent_s >= DEAF_S and self._alarm.state == "off" else self._alarm.state

    def _concerns(self) -> list[Concern] | None:
        """Return None while it has not heard enough to end an alarm that it may have forgotten."""
        concerns = []
        if self._alarm.state == "on":
            summary = f"{self.name} hears a smoke alarm: three beeps and a pause, again and again."
            concerns.append(Concern("loudness", "smoke alarm", summary, "critical", rule=RULE))
        if self._silent_s >= DEAF_S:
            summary = (
                f"{self.name} has sent {DEAF_S // 60} minutes of clips with no sound at all. "
                "Its microphone may be muted or broken, and would not hear a smoke alarm."
            )
            concerns.append(Concern("loudness", "deaf", summary))
        return concerns if concerns or self._alarm.state == "off" else None


def _decode(content: bytes, options: SoundOptions) -> Waveform:
    clip = decode_block(content, options.rate, options.encoding, options.channels)
    check_clip(clip)
    if content[8:12] != b"WAVE" and options.encoding in _FULL_SCALE:
        return clip._replace(samples=clip.samples / _FULL_SCALE[options.encoding])
    return clip


def _measures(spectrum: Floats32) -> list[Measure]:
    bands = {name: spectrum[(low <= HERTZ) & (high > HERTZ)] for name, (low, high) in _BANDS_HZ.items()}
    levels = {name: decibels(powers.sum()) for name, powers in {"loudness": spectrum, **bands}.items()}
    return [Measure(name, round(float(level), 1), "dBFS") for name, level in levels.items()]
