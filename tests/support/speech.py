"""The Free Spoken Digit Dataset, and a microphone that is sent clips."""

from functools import cache
from typing import NamedTuple
from zoneinfo import ZoneInfo

import numpy as np
import soundfile

from tests.support.folders import DATA
from tests.support.simulate.sound import RATE, clips, wav
from vedette.core.times import DAY, SECOND
from vedette.formats.waveforms.waveform import Waveform
from vedette.signals.sound.frames import Framer
from vedette.signals.sound.model import overall
from vedette.signals.sound.sounds import bands_of, sounds_in
from vedette.signals.sound.specialist import Microphone, SoundOptions
from vedette.signals.sound.training import train

SPEECH_RATE = 8000
START = 20_000 * DAY


class Take(NamedTuple):
    word: str
    speaker: str
    number: int
    samples: np.ndarray


@cache
def takes():
    files = sorted((DATA / "speech").glob("*/*.wav"))
    named = ((*file.stem.split("_"), soundfile.read(file)[0]) for file in files)
    return [Take(word, speaker, int(number), samples) for word, speaker, number, samples in named]


def sounds_of(samples, rate=SPEECH_RATE):
    return sounds_in(bands_of(Framer().frames(Waveform.of(samples[None], rate)), rate))


def taught(examples):
    labelled = {}
    for take in examples:
        labelled.setdefault(take.word, []).append(sounds_of(take.samples))
    return train(labelled)[0]


def verdict_on(model, samples, rate=SPEECH_RATE):
    sounds = sounds_of(samples, rate)
    return overall(sounds, [model.judge(sound) for sound in sounds])


class Recorder:
    """Sends sound to a specialist in clips, each when it ends."""

    def __init__(self, model=None):
        self.microphone, self.now_ns = Microphone("Hall", model, ZoneInfo("UTC")), START

    def send(self, samples, rate=RATE, at_ns=None):
        if at_ns is None:
            at_ns = self.now_ns = self.now_ns + len(samples) * SECOND // rate
        return self.microphone.observe(wav(samples, rate), at_ns, SoundOptions())

    def play(self, samples, clip_s=1.0, rate=RATE, lost_s=0.0):
        """Return what was made of each clip."""
        start_ns, self.now_ns = self.now_ns, self.now_ns + len(samples) * SECOND // rate
        cut = clips(samples, clip_s, rate, lost_s)
        return [self.send(clip, rate, start_ns + round(end_s * SECOND)) for end_s, clip in cut]


def words_in(observations):
    """The known sounds that were reported, in order."""
    said = ([*(moment.text for moment in one.moments), one.states["sound"]] for one in observations)
    return [word for words in said for word in words if word != "unknown"]
