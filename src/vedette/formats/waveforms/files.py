"""A waveform from a file of any kind."""

from collections.abc import Callable
from pathlib import Path

from vedette.core.errors import InputError
from vedette.formats.folders import Files
from vedette.formats.tables.options import DEFAULTS, ReadOptions
from vedette.formats.waveforms.arrays import read_arrays
from vedette.formats.waveforms.blocks import decode_wav
from vedette.formats.waveforms.tables import read_sampled_table
from vedette.formats.waveforms.waveform import Waveform, check_size

_ARRAYS = {".mat", ".npz", ".npy"}
RECORDINGS = Files("recording", {".wav", *_ARRAYS, ".csv", ".tsv", ".txt", ".xlsx", ".parquet"})


def read_waveform(
    path: Path,
    rate: float | None = None,
    options: ReadOptions = DEFAULTS,
    note: Callable[[str], None] = lambda text: None,
) -> Waveform:
    """`rate` is for a file that states none. One that does is believed, so a folder may mix rates."""
    try:
        check_size(path.stat().st_size // 16)
        if path.suffix.lower() == ".wav":
            return decode_wav(path.read_bytes())
        if path.suffix.lower() in _ARRAYS:
            return read_arrays(path, rate, note)
        return read_sampled_table(path, rate, options)
    except OSError as error:
        raise InputError(f"{path} can't be read: {error.strerror}.") from error
    except InputError as error:
        if str(path) in str(error):
            raise
        raise type(error)(f"{path}: {error}") from error
