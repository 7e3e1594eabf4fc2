"""Waveforms in table files: a column per channel, and perhaps one of times."""

from pathlib import Path

import numpy as np

from vedette.core.batch import NO_TIME
from vedette.core.errors import InputError
from vedette.core.times import SECOND
from vedette.formats.tables import ReadOptions, read_columns
from vedette.formats.tables.readings import is_bookkeeping
from vedette.formats.tables.timeline import find_timeline
from vedette.formats.waveforms.clock import is_ramp, rate_of
from vedette.formats.waveforms.waveform import Waveform

_MOST_MISSING = 0.01
"""Up to this share of a channel's samples is filled in from their neighbours."""
_SECONDS = {"ms": 1e-3, "us": 1e-6, "µs": 1e-6, "ns": 1e-9}


def read_sampled_table(path: Path, rate: float | None, options: ReadOptions) -> Waveform:
    channels, clocks, rpm = {}, [], None
    with read_columns([path], options) as columns:
        times_ns, timing, dated = find_timeline(columns)
        if times_ns is not None:
            known = times_ns != NO_TIME
            clocks.append(np.where(known, times_ns - times_ns[known][0], np.nan) / SECOND)
        for column in columns:
            if column in timing or column.kind != "number" or is_bookkeeping(column, dated):
                continue
            numbers = column.values().numbers
            if column.is_called(r"(.* )?rpm") or column.unit.lower() == "rpm":
                rpm = max(float(np.nanmedian(numbers)), 0) or None
            elif is_ramp(numbers):
                clocks.append(numbers * _SECONDS.get(column.unit, 1))
            else:
                channels[column.name] = numbers
    if not channels:
        raise InputError("It has no column of samples.")
    samples = np.array([*channels.values()])
    filled = np.flatnonzero(np.isfinite(samples).any(axis=0))
    rows = np.arange(filled[0], filled[-1] + 1)
    if clocks and np.nansum(np.diff(clocks[0])) < 0:
        rows = rows[::-1]
    stated = rate_of(clocks[0][rows], rate) if clocks else rate
    whole = [_filled_in(name, numbers[rows]) for name, numbers in channels.items()]
    return Waveform.of(np.array(whole), stated, [*channels], rpm)


def _filled_in(name: str, numbers: np.ndarray) -> np.ndarray:
    known = np.flatnonzero(np.isfinite(numbers))
    if (missing := len(numbers) - len(known)) > _MOST_MISSING * len(numbers):
        raise InputError(f'Its column "{name}" has no number in {missing:,} of {len(numbers):,} rows.')
    return np.asarray(np.interp(np.arange(len(numbers)), known, numbers[known]))
