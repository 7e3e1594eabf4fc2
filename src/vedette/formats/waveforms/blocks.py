"""Waveforms as devices send them: WAV, bare samples, or numbers as text."""

import io
import warnings
from typing import Literal

import numpy as np

from vedette.core.errors import InputError
from vedette.formats.waveforms.waveform import Waveform

Encoding = Literal["int16", "int32", "float32"]

_BETWEEN_NUMBERS = bytes.maketrans(b"[],", b"   ")


def decode_block(
    content: bytes, rate: float | None, encoding: Encoding | None = None, channels: int = 1
) -> Waveform:
    """Bare samples are little-endian, with the channels in turn. A WAV file speaks for itself."""
    if content[8:12] == b"WAVE":
        return decode_wav(content)
    if encoding is None:
        samples = _numbers(content, channels)
    elif len(content) % np.dtype(encoding).itemsize:
        raise InputError(f"Its {len(content):,} bytes are not a whole number of {encoding} samples.")
    else:
        samples = np.frombuffer(content, np.dtype(encoding).newbyteorder("<"))
    if len(samples) % channels:
        raise InputError(f"Its {len(samples):,} samples can't be shared between {channels} channels.")
    return Waveform.of(samples.reshape(-1, channels).T, rate)


def decode_wav(content: bytes) -> Waveform:
    """Whole numbers of any depth become shares of the full scale."""
    from scipy.io import wavfile

    try:
        # It warns of each chunk that it skips, and of a file that was cut off in mid-recording.
        with warnings.catch_warnings(action="ignore", category=wavfile.WavFileWarning):
            rate, samples = wavfile.read(io.BytesIO(content))
    except Exception as error:  # A damaged header gives errors of half a dozen kinds.
        raise InputError(f"It is not a WAV file of PCM or float samples, or is damaged ({error}).") from error
    if samples.dtype.kind != "f":
        samples = samples / 2.0 ** (8 * samples.itemsize - 1) - (samples.dtype.kind == "u")
    return Waveform.of(np.atleast_2d(samples.T), rate)


def _numbers(content: bytes, channels: int) -> np.ndarray:
    text = content.translate(_BETWEEN_NUMBERS).strip()
    try:
        samples = np.array(text.split(), np.float64)
    except ValueError as error:
        raise InputError(
            "It is neither a WAV file nor a list of numbers. For bare samples, give the option "
            "encoding: int16, int32 or float32."
        ) from error
    first, _, others = text.partition(b"\n")
    if content.count(b"[") > 1 or (others and len(first.split()) not in (1, channels)):
        raise InputError("It has several columns. Send one flat list, or give the option channels.")
    return samples
