"""Made-up sounds: alarms and what resembles them, rooms, noise, and a recorder that cuts clips."""

import io

import numpy as np
import soundfile
from scipy.signal import fftconvolve

RATE = 16_000


def wav(samples, rate=RATE, subtype="PCM_16"):
    content = io.BytesIO()
    soundfile.write(content, samples, rate, subtype, format="WAV")
    return content.getvalue()


def beeps(rhythm, hz, rate=RATE, is_square=False, warble_hz=0):
    """`rhythm` has seconds on and off in turn. The tone has a power of 1."""
    gate = np.repeat(np.arange(len(rhythm)) % 2 == 0, np.round(np.multiply(rhythm, rate)).astype(int))
    times = np.arange(len(gate)) / rate
    phase = 2 * np.pi * np.cumsum(hz + warble_hz * np.sin(2 * np.pi * 7 * times)) / rate
    harmonics = range(1, int(rate / 2 / hz) + 1, 2) if is_square else [1]
    tone = sum(np.sin(order * phase) / order for order in harmonics)
    return gate * tone / tone.std()


def smoke_alarm(cycles=3, hz=3100, rate=RATE, on_s=0.5, off_s=0.5, pause_s=1.5, warble_hz=0):
    rhythm = [on_s, off_s, on_s, off_s, on_s, pause_s] * cycles
    return beeps(rhythm, hz, rate, hz < 1000, warble_hz)


LOOKALIKES = {
    "a reversing lorry": lambda hz, rate=RATE: beeps([0.5, 0.5] * 20, hz, rate),
    "a lorry that shunts": lambda hz, rate=RATE: beeps(([0.5, 0.5] * 4 + [0.5, 1.5]) * 3, hz, rate),
    "a microwave": lambda hz, rate=RATE: beeps([0.5, 0.5, 0.5, 0.5, 0.5, 8] * 2, hz, rate),
    "a low battery": lambda hz, rate=RATE: beeps([0.05, 3.95] * 5, hz, rate),
    "an alarm clock": lambda hz, rate=RATE: beeps(([0.06, 0.06] * 3 + [0.06, 0.58]) * 20, hz, rate),
    "a telephone": lambda hz, rate=RATE: beeps([0.4, 0.2, 0.4, 2] * 7, hz, rate),
    "a whine": lambda hz, rate=RATE: beeps([20, 1], hz, rate),
}


def noise(length, random, slope=0):
    """It has a power of 1. A slope of 0 is white, 1 pink and 2 brown."""
    spectrum = np.fft.rfft(random.normal(size=length))
    samples = np.fft.irfft(spectrum * np.linspace(0.005, 1, len(spectrum)) ** (-slope / 2), length)
    return samples / samples.std()


def echoed(samples, reverberation_s, random, rate=RATE):
    """The sound as heard far from its source, where all is echo. It is as loud as before."""
    times = np.arange(round(reverberation_s * rate)) / rate
    response = random.normal(size=len(times)) * 10 ** (-3 * times / reverberation_s)
    heard = fftconvolve(samples, response)[: len(samples)]
    return heard * samples.std() / heard.std()


def in_room(samples, snr_db=20, reverberation_s=0, rate=RATE, seed=0, slope=0, lead_s=1.3):
    """A sound with a power of 1 while it lasts, with noise before and after too, at a microphone's level."""
    random = np.random.default_rng(seed)
    samples = np.pad(samples, round(lead_s * rate))
    if reverberation_s:
        samples = echoed(samples, reverberation_s, random, rate)
    return 0.02 * (samples + noise(len(samples), random, slope) * 10 ** (-snr_db / 20))


def clips(samples, clip_s=1.0, rate=RATE, lost_s=0.0):
    """Yield each clip's end in seconds, and its samples. The recorder pauses for `lost_s` after each."""
    length = round(clip_s * rate)
    for start in range(0, len(samples) - length + 1, length + round(lost_s * rate)):
        yield (start + length) / rate, samples[start : start + length]
