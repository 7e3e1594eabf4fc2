import io
import json
import wave

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.io import savemat, wavfile

from tests.support.vibration import RATE, vibration, wav
from vedette.core.errors import InputError, LimitError
from vedette.formats.waveforms import waveform
from vedette.formats.waveforms.blocks import decode_block
from vedette.formats.waveforms.files import read_waveform

SAMPLES = vibration(0.1, "outer").round(5)
TIMES = np.arange(len(SAMPLES)) / RATE


def table(folder, header, row, rows=slice(None), name="a.csv"):
    lines = [row(place, TIMES[place], SAMPLES[place]) for place in np.arange(len(SAMPLES))[rows]]
    (path := folder / name).write_text("\n".join([*header, *lines]) + "\n")
    return path


@pytest.mark.parametrize("width", [1, 2, 3, 4])
def test_a_wav_file_of_any_depth_gives_shares_of_the_full_scale(width):
    whole = (SAMPLES * 2 ** (8 * width - 1)).round().astype("<i4") + 128 * (width == 1)
    with wave.open(content := io.BytesIO(), "wb") as file:
        file.setparams((1, width, 44_100, 0, "NONE", ""))
        file.writeframes(whole.view(np.uint8).reshape(-1, 4)[:, :width].tobytes())
    read = decode_block(content.getvalue(), rate=999)
    assert read.rate == 44_100
    np.testing.assert_allclose(read.samples[0], SAMPLES, atol=2.0 ** (-8 * width))


@pytest.mark.parametrize(("whole", "part"), [(0, 0), (36, 0), (2**31 + 36, 2**31), (2**32 - 1, 2**32 - 1)])
def test_a_wav_file_that_was_written_to_a_pipe_is_read_to_its_end(whole, part):
    closed = wav(SAMPLES)
    piped, at = bytearray(closed), closed.index(b"data") + 4
    piped[4:8], piped[at : at + 4] = whole.to_bytes(4, "little"), part.to_bytes(4, "little")
    np.testing.assert_array_equal(*(decode_block(bytes(one), None).samples for one in (piped, closed)))


def test_floats_are_not_scaled_and_the_first_channel_with_a_signal_is_the_default(tmp_path):
    wavfile.write(tmp_path / "a.WAV", RATE, np.column_stack([0 * SAMPLES, 50 * SAMPLES, SAMPLES]))
    read = read_waveform(tmp_path / "a.WAV")
    assert (read.place_of(None), read.place_of("3")) == (1, 2)
    np.testing.assert_array_equal(read.samples[1], 50 * SAMPLES)
    with pytest.raises(InputError, match="It has: 1, 2, 3"):
        read.place_of("z")


@pytest.mark.parametrize(
    ("header", "row", "rate"),
    [
        (["time,x"], lambda n, t, x: f"{t:.6f},{x}", None),
        (["t,x"], lambda n, t, x: f"{t:.7f},{x}", None),
        ([], lambda n, t, x: f"{t:.7f}\t{x}", None),
        (["Pump 3", "", "Time (ms);Acc [g]"], lambda n, t, x: f"{1000 * t:.4f};{x}".replace(".", ","), None),
        (["timestamp,x"], lambda n, t, x: f"2026-03-01 12:00:{t:09.6f},{x}", None),
        (["time,x"], lambda n, t, x: f"{t:.6f},{x}", 48_000),
        (["time,x"], lambda n, t, x: f"{1000 * t:.4f},{x}", RATE),
        ([",x,label"], lambda n, t, x: f"{n},{x},worn", RATE),
        ([], lambda n, t, x: f"{x}", RATE),
    ],
)
def test_a_table_gives_the_same_waveform_however_it_was_saved(tmp_path, header, row, rate):
    read = read_waveform(table(tmp_path, header, row), rate)
    assert read.rate == RATE
    np.testing.assert_allclose(read.samples, [SAMPLES])


def test_a_table_may_run_backwards_miss_a_cell_and_give_the_speed(tmp_path):
    path = table(tmp_path, ["time,x,RPM"], lambda n, t, x: f"{t:.6f},{x if n != 9 else ''},1500", np.s_[::-1])
    read = read_waveform(path)
    assert (read.rate, read.channels, read.rpm) == (RATE, ("x",), 1500)
    np.testing.assert_allclose(np.delete(read.samples, 9), np.delete(SAMPLES, 9))


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        (lambda n, t, x: f"{n},{x}", "Give the option rate"),
        (lambda n, t, x: f"{1000 * t:.4f},{x}", "name their unit"),
        (lambda n, t, x: f"{t + 0.05 * (n >= 600):.6f},{x}", "jump by 0.0501 s after sample 600"),
        (lambda n, t, x: f"{t:.6f},{x if n % 10 != 5 else ''}", "no number in 120 of 1,200 rows"),
    ],
)
def test_a_table_that_leaves_doubt_is_refused_with_the_cause(tmp_path, row, cause):
    with pytest.raises(InputError, match=f"a.csv.*{cause}"):
        read_waveform(table(tmp_path, ["time,x"], row))


def test_arrays_are_found_whatever_they_are_called(tmp_path):
    savemat(tmp_path / "a.mat", {"bearing": {"gs": SAMPLES[:, None], "sr": RATE, "note": "new"}})
    savemat(tmp_path / "b.mat", {"t": TIMES, "data": np.column_stack([SAMPLES, -SAMPLES])})
    np.savez(tmp_path / "c.npz", DE=SAMPLES, fs=RATE, RPM=1500)
    np.save(tmp_path / "d.npy", SAMPLES)
    for path in tmp_path.iterdir():
        read = read_waveform(path, RATE if path.stem == "d" else None)
        assert (read.rate, read.rpm) == (RATE, 1500 if path.stem == "c" else None)
        np.testing.assert_array_equal(read.samples[0], SAMPLES)


def test_the_bearing_data_centers_files_get_their_own_recording_and_rate(tmp_path):
    variables = {"X098_DE_time": np.tile(SAMPLES, 2), "X099_FE_time": -SAMPLES, "X099_DE_time": SAMPLES}
    savemat(tmp_path / "99.mat", variables)
    read = read_waveform(tmp_path / "99.mat", note=(notes := []).append)
    assert (read.rate, read.channels) == (48_000, ("DE", "FE"))
    assert "48,000 samples a second" in notes[0]
    assert read_waveform(tmp_path / "99.mat", RATE).rate == RATE


def test_an_original_of_theirs_matches_its_copy(data):
    original, copy = (read_waveform(data / "cwru" / name) for name in ("mat/IR007_0.mat", "IR007_0.npz"))
    assert (original.rate, original.channels, original.rpm) == (copy.rate, ("DE", "FE", "BA"), 1797)
    np.testing.assert_allclose(original.samples[0, :120_000], copy.samples[0], atol=1e-6)


@pytest.mark.parametrize("name", ["a.wav", "a.mat", "a.npz", "a.npy"])
@pytest.mark.parametrize("content", [b"", b"RIFF" + bytes(300)])
def test_a_damaged_file_is_named(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=f"{name}: It is not a"):
        read_waveform(tmp_path / name)


def test_a_file_that_crashes_scipy_is_named_and_the_next_is_read(tmp_path):
    savemat(sound := tmp_path / "sound.mat", {"x": SAMPLES, "fs": RATE})
    content = bytearray(sound.read_bytes())
    content[176] = 0  # The type of the first array's numbers.
    (tmp_path / "a.mat").write_bytes(content)
    with pytest.raises(InputError, match=r"a\.mat: .* is damaged"):
        read_waveform(tmp_path / "a.mat")
    assert read_waveform(sound).samples.tolist() == [SAMPLES.tolist()]


def test_an_archive_is_measured_before_it_is_unpacked(tmp_path, monkeypatch):
    np.savez_compressed(tmp_path / "a.npz", x=np.zeros(5000), fs=RATE)
    monkeypatch.setattr(waveform, "MAX_SAMPLES", 1000)
    with pytest.raises(LimitError, match="limit of 1,000 samples"):
        read_waveform(tmp_path / "a.npz")


def test_blocks_may_be_bare_samples_or_text():
    pairs = np.column_stack([SAMPLES, -SAMPLES]).astype("<f4").tobytes()
    np.testing.assert_allclose(
        decode_block(pairs, RATE, "float32", 2).samples, [SAMPLES, -SAMPLES], atol=1e-7
    )
    for text in (json.dumps(SAMPLES.tolist()), "\r\n".join(map(str, SAMPLES))):
        np.testing.assert_array_equal(decode_block(text.encode(), RATE).samples, [SAMPLES])


@pytest.mark.parametrize(
    ("block", "cause"),
    [
        ((b"", RATE), "no samples"),
        ((b"1 2 nan", RATE), "Sample 3"),
        ((b"1 2 x 4", RATE), "give the option encoding"),
        ((b"0.1,5\n0.2,6", RATE), "several columns"),
        ((b"[[1, 2], [3, 4]]", RATE), "several columns"),
        ((b"1 2 3", None), "option rate"),
        ((b"1 2 3", float("nan")), "It needs 200"),
        ((b"123", RATE, "int16"), "whole number"),
        ((b"1 2 3", RATE, None, 2), "2 channels"),
    ],
)
def test_a_bad_block_is_refused_with_the_cause(block, cause):
    with pytest.raises(InputError, match=cause):
        decode_block(*block)


@given(st.integers(0, 43), st.integers(0, 255), st.integers(0, 2500))
def test_a_damaged_wav_block_is_read_or_refused(place, byte, length):
    content = bytearray(wav(SAMPLES))
    content[place] = byte
    try:
        assert np.isfinite(decode_block(bytes(content[:length]), None).samples).all()
    except InputError as error:
        assert str(error).startswith(("It ", "Sample "))
