"""Waveforms as devices send them: WAV, bare samples, or numbers as text."""

import io
from typing import Literal

import numpy as np

from vedette.core.errors import InputError
from vedette.formats.waveforms.waveform import Waveform, check_size

Encoding = Literal["int16", "int32", "float32"]

_BETWEEN_NUMBERS = bytes.maketrans(b"[],", b"   ")
_LONGEST_HEADER = 8192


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
    import soundfile

    try:
        with soundfile.SoundFile(io.BytesIO(_with_length(content))) as file:
            check_size(file.frames * file.channels)
            return Waveform.of(file.read(file.frames, always_2d=True).T, file.samplerate)
    except soundfile.LibsndfileError as error:
        raise InputError(
            f"It is not a WAV file, or is damaged ({error.error_string.rstrip('.')})."
        ) from error


def _with_length(content: bytes) -> bytes:
    """Fill in the length of a WAV file's samples, which a recorder that writes to a pipe may leave at 0."""
    start = content.find(b"data\0\0\0\0", 12, _LONGEST_HEADER)
    if start < 0 or int.from_bytes(content[4:8], "little") + 8 == len(content):
        return content
    return content[: start + 4] + (len(content) - start - 8).to_bytes(4, "little") + content[start + 8 :]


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
