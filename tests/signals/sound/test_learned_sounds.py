from copy import copy

import numpy as np
import pytest
from msgspec.structs import force_setattr
from scipy.signal import resample_poly

from tests.support.simulate.sound import RATE, beeps, noise, wav
from tests.support.speech import SPEECH_RATE, Recorder, takes, taught, verdict_on, words_in
from tests.support.vibration import STRIKES, vibration
from vedette.core.errors import InputError
from vedette.core.times import MINUTE
from vedette.learn.model_file import decode_model, encode_model
from vedette.learn.trainers import Task, predict, train
from vedette.signals.bearings.trainer import BEARINGS
from vedette.signals.sound.likeness import _STEPS, _WARP, _warped
from vedette.signals.sound.model import SoundModel
from vedette.signals.sound.trainer import SOUNDS


def hiss(seconds, seed, level=0.001, slope=1):
    return level * noise(round(seconds * RATE), np.random.default_rng(seed), slope)


def made(name, seed):
    """A recording of a second and a half, a little different each time."""
    pitch = 1 + 0.01 * np.random.default_rng(seed).normal()
    sound = {
        "bell": lambda: np.r_[beeps([0.25], 900 * pitch), beeps([0.25], 600 * pitch)],
        "buzzer": lambda: beeps([0.5], 220 * pitch, is_square=True),
        "whistle": lambda: beeps([0.5], 2500 * pitch, warble_hz=400),
        "pump": lambda: beeps([1.5], 150, is_square=True) + hiss(1.5, seed + 50, 0.3),
        "room": lambda: np.zeros(2),
    }[name]()
    return 0.05 * np.pad(sound, (round(1.5 * RATE) - len(sound)) // 2) + hiss(1.5, seed)


def folder_of(path, **labelled):
    for label, recordings in labelled.items():
        (path / label).mkdir(parents=True)
        for at, samples in enumerate(recordings):
            (path / label / f"{at}.wav").write_bytes(wav(samples))
    return path


def examples(*names):
    return {name: [made(name, seed) for seed in range(4)] for name in names}


def predicted(model, path):
    (file := path.with_suffix(".model")).write_bytes(encode_model(model))
    return list(predict(file, Task([path])))


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return train(
        Task([folder_of(tmp_path_factory.mktemp("sounds"), **examples("bell", "buzzer", "pump"))])
    ).model


def test_warping_agrees_with_the_textbook():
    own, *others = np.random.default_rng(0).normal(size=(4, _STEPS, 3)).astype(np.float32)

    def naive(other):
        totals = {(-1, -1): 0}
        for i, j in np.ndindex(_STEPS, _STEPS):
            if abs(i - j) <= _WARP:
                moves = {(i - 1, j): 1, (i, j - 1): 1, (i - 1, j - 1): 2}
                cost = np.linalg.norm(own[i] - other[j])
                totals[i, j] = min(totals.get(at, np.inf) + times * cost for at, times in moves.items())
        return totals[_STEPS - 1, _STEPS - 1] / (2 * _STEPS)

    assert _warped(own, np.array(others)) == pytest.approx([naive(other) for other in others], rel=1e-4)


def test_files_are_named_and_the_rest_is_unknown_with_the_reason(model, tmp_path):
    heard = [made(name, 9) for name in ("bell", "buzzer", "pump", "whistle", "room")]
    folder = folder_of(tmp_path / "new", all=[*heard, made("pump", 9) / 50, np.zeros(RATE)])
    (folder / "all" / "7.wav").write_bytes(b"")
    assert [one.reason or one.label for one in predicted(model, folder)] == [
        *("bell", "buzzer", "pump"),
        *["unlike what was taught"] * 3,
        *("silent", "unreadable"),
    ]


def test_without_a_method_sounds_and_vibration_each_find_their_trainer(model, tmp_path):
    assert isinstance(model, SoundModel)
    shaking = {
        fault or "normal": [vibration(fault=fault, seed=at) / 20 for at in range(3)]
        for fault in (None, *STRIKES)
    }
    folder = folder_of(tmp_path, **shaking)
    assert not SOUNDS.suits(Task([folder]))
    assert isinstance(train(Task([folder], "sound")).model, SoundModel)


def test_a_machine_that_was_recorded_from_before_its_start_is_still_taken_for_vibration(tmp_path):
    starting = {
        fault or "normal": [np.pad(vibration(fault=fault) / 20, (RATE // 2, 0))] for fault in (None, *STRIKES)
    }
    assert not SOUNDS.suits(Task([folder_of(tmp_path, **starting)]))


def test_the_method_that_is_suggested_for_vibration_exists(tmp_path):
    notes = []
    train(Task([folder_of(tmp_path, **examples("bell"))], note=notes.append))
    assert notes[0].removesuffix(".").split("--method ")[1] in BEARINGS.methods


def test_a_folder_of_only_normal_gives_a_change_model(tmp_path):
    trained = train(Task([folder_of(tmp_path / "old", normal=examples("pump")["pump"])], "sound"))
    same, other = predicted(
        trained.model, folder_of(tmp_path / "new", all=[made("pump", 9), hiss(1, 9, 0.05)])
    )
    assert (same.label, other.label) == ("normal", "changed") and same.score < 1 < other.score


def test_a_tolerance_moves_the_limit_of_what_is_known(tmp_path):
    folder = folder_of(tmp_path, **examples("bell"))
    lenient = train(Task([folder], options={"tolerance": "10"})).model
    assert verdict_on(lenient, made("whistle", 0), RATE).is_known
    with pytest.raises(InputError, match="tolerance is a number"):
        train(Task([folder], options={"tolerance": "much"}))


def test_a_failed_take_does_not_teach_that_a_still_room_is_the_sound(tmp_path):
    notes, recordings = [], [*examples("bell")["bell"], made("room", 5), np.zeros(RATE)]
    trained = train(Task([folder_of(tmp_path, bell=recordings)], "sound", note=notes.append))
    assert ["5.wav is silent" in notes[0], "4.wav stands out" in notes[1]] == [True, True]
    assert not verdict_on(trained.model, made("room", 5), RATE).is_known


def test_what_cannot_be_learned_from_is_refused_with_the_cause(tmp_path):
    with pytest.raises(InputError, match="sub-folder of WAV files"):
        train(Task([tmp_path], "sound"))
    with pytest.raises(InputError, match='No recording of "bell"'):
        train(Task([folder_of(tmp_path, bell=[np.zeros(RATE)])], "sound"))


def test_a_model_whose_parts_do_not_fit_is_refused(model):
    damaged = copy(model)
    force_setattr(damaged, "spreads", model.spreads[1:])
    with pytest.raises(InputError, match="damaged"):
        decode_model(encode_model(damaged), SoundModel, "It")


@pytest.mark.parametrize("clip_s", [0.25, 0.7, 6])
def test_each_sound_of_a_stream_is_reported_once_wherever_the_clips_are_cut(model, clip_s):
    stream = np.concatenate([made(name, 9) for name in ("bell", "whistle", "buzzer", "room")])
    assert words_in(Recorder(model).play(stream, clip_s)) == ["bell", "buzzer"]


def test_a_sound_that_goes_on_is_the_state_for_as_long_as_it_does(model):
    running = 0.05 * (beeps([10], 150, is_square=True) + hiss(10, 1, 0.3))
    seen = Recorder(model).play(np.pad(running, 2 * RATE) + hiss(14, 2))
    states = [one.states["sound"] for one in seen]
    assert states[:2] + states[4:12] + states[13:] == ["unknown"] * 2 + ["pump"] * 8 + ["unknown"]


def test_sounds_within_a_clip_are_timed_after_the_last_clip_however_soon_it_comes(model):
    recorder = Recorder(model)
    recorder.send(made("room", 0))
    clip, last_ns = np.concatenate([made(name, 9) for name in ("bell", "bell", "buzzer")]), recorder.now_ns
    first, second = recorder.send(clip, at_ns=last_ns + 10**6).moments
    assert last_ns < first.time_ns < second.time_ns < last_ns + 10**6


def test_a_model_hears_a_microphone_with_a_lower_rate(model):
    assert Recorder(model).send(resample_poly(made("bell", 9), 1, 2), RATE // 2).states["sound"] == "bell"


@pytest.mark.slow
def test_other_takes_of_spoken_digits_are_named_from_files_and_as_clips(data):
    digits = taught(take for take in takes() if take.number < 15)
    tested = [take for take in takes() if take.number >= 15]
    assert np.mean([digits.name(verdict_on(digits, take.samples)) == take.word for take in tested]) >= 0.97

    recorder, right = Recorder(digits), []
    for at, take in enumerate(tested[::5]):
        recorder.now_ns += at % 2 * MINUTE
        right.append(recorder.send(take.samples, SPEECH_RATE).states["sound"] == take.word)
    assert np.mean(right) >= 0.9


@pytest.mark.slow
def test_the_first_takes_are_named_from_the_later_ones(data):
    digits = taught(take for take in takes() if take.number >= 10)
    tested = [take for take in takes() if take.number < 10]
    assert np.mean([digits.name(verdict_on(digits, take.samples)) == take.word for take in tested]) > 0.965


@pytest.mark.slow
def test_words_and_noises_that_were_not_taught_are_unknown(data):
    digits = taught(take for take in takes() if take.word < "5" and take.number < 15)
    others = [take.samples for take in takes() if take.word >= "5" and take.number >= 15]
    assert np.mean([verdict_on(digits, samples).is_known for samples in others]) <= 0.15
    bursts = [np.pad(hiss(0.4, slope, 0.1, slope), RATE) + hiss(2.4, 9) for slope in range(3)]
    assert not any(verdict_on(digits, one, RATE).is_known for one in [*bursts, made("bell", 0), hiss(2, 0)])
