import numpy as np
import pandas as pd
import pytest

import vedette
from tests.support.simulate.sound import LOOKALIKES, beeps, clips, in_room, noise, smoke_alarm, wav
from tests.support.speech import START, Recorder, takes
from vedette.core.errors import InputError
from vedette.core.times import HOUR, SECOND
from vedette.signals.sound.specialist import DEAF_S, SoundOptions

RATE = 8000
ALARM = in_room(smoke_alarm(2, rate=RATE), rate=RATE)


def kinds(observation):
    return None if observation.concerns is None else [one.kind for one in observation.concerns]


def is_heard(samples, clip_s=4.0, rate=RATE, lost_s=0.0):
    return any(kinds(one) for one in Recorder().play(samples, clip_s, rate, lost_s))


def room(seconds, level=0.002):
    return level * noise(seconds * RATE, np.random.default_rng(1))


def alarmed(samples=ALARM):
    recorder = Recorder()
    assert kinds(recorder.send(samples, RATE)) == ["smoke alarm"]
    return recorder


@pytest.mark.parametrize("hz", [520, 3150])
@pytest.mark.parametrize(("snr_db", "reverberation_s"), [(-5, 0), (10, 1.5)])
def test_an_alarm_is_heard_in_noise_and_echo(hz, snr_db, reverberation_s):
    assert is_heard(in_room(smoke_alarm(3, hz, RATE), snr_db, reverberation_s, RATE))


def test_an_alarm_is_heard_across_short_clips_as_its_second_pause_shows():
    seen = Recorder().play(in_room(smoke_alarm(2, rate=RATE), rate=RATE, lead_s=0), 0.25, RATE)
    first = next(at for at, one in enumerate(seen) if one.concerns)
    assert 7 <= (first + 1) * 0.25 <= 7.75
    assert (seen[first].concerns[0].severity, seen[first].states["smoke_alarm"]) == ("critical", "on")


@pytest.mark.parametrize(
    "kind",
    [
        {"on_s": 0.45, "off_s": 0.45, "pause_s": 1.35},
        {"on_s": 0.55, "off_s": 0.55, "pause_s": 1.65},
        {"pause_s": 3.5},
        {"warble_hz": 300},
    ],
)
def test_alarms_differ_within_the_standard_and_a_little_beyond(kind):
    assert is_heard(in_room(smoke_alarm(3, rate=RATE, **kind), rate=RATE))


@pytest.mark.parametrize(("clip_s", "lost_s"), [(1, 0.3), (3, 1)])
def test_an_alarm_is_heard_by_a_recorder_that_pauses_to_send(clip_s, lost_s):
    assert is_heard(in_room(smoke_alarm(4, rate=RATE), rate=RATE), clip_s, lost_s=lost_s)


@pytest.mark.parametrize(
    ("rate", "subtype"), [(11_025, "PCM_U8"), (44_100, "PCM_24"), (16_000, "FLOAT"), (8000, "ULAW")]
)
def test_any_usual_format_gives_the_alarm_and_the_same_loudness(rate, subtype):
    samples = 0.1 * smoke_alarm(2, rate=rate)
    opposed = np.column_stack([samples, -samples, 0 * samples])
    seen = Recorder().microphone.observe(wav(opposed, rate, subtype), START, SoundOptions())
    levels = {one.metric: one.value for one in seen.measures}
    assert kinds(seen) == ["smoke alarm"]
    assert levels["loudness"] == levels["loudness_high"] == pytest.approx(-20 + 10 * np.log10(3 / 8), abs=0.2)
    assert levels["loudness_low"] < levels["loudness"] - 25


@pytest.mark.slow
def test_a_loud_evening_after_two_quiet_weeks_is_noticed_and_sends_nothing():
    times = START / SECOND + 60 * np.arange(15 * 1440)
    levels = np.random.default_rng(0).normal(-60, 1, len(times))
    levels[-600:-200] += 40
    result = vedette.scan(pd.DataFrame({"loudness (dBFS)": levels}), times)
    assert result.alerts and not result.messages


def test_bare_samples_are_as_loud_as_their_wav_file():
    bare = SoundOptions(rate=RATE, encoding="int16")
    seen = Recorder().microphone.observe((ALARM * 2**15).astype("<i2").tobytes(), START, bare)
    assert seen.measures[0] == Recorder().send(ALARM, RATE).measures[0]


@pytest.mark.parametrize("name", LOOKALIKES)
def test_other_beeps_at_an_alarms_pitch_are_no_alarm(name):
    assert not is_heard(in_room(LOOKALIKES[name](3000, RATE), 20, 0.5, RATE), 10)


def test_a_tune_with_the_rhythm_and_the_pitch_is_no_alarm():
    times = np.arange(16 * RATE) / RATE
    notes = beeps([0.5, 0.5, 0.5, 0.5, 0.5, 1.5] * 4, 523, RATE)
    plucked, trembling = 10 ** (-2.5 * (times % 1)), np.abs(np.sin(2 * np.pi * 3 * times)) ** 2
    assert not any(is_heard(in_room(notes * shape, 40, rate=RATE), 9) for shape in (plucked, trembling))


def test_the_overtones_of_a_melody_are_no_warbling_alarm():
    bar = [beeps([0.5, 0.5], hz, RATE, is_square=True) for hz in (620, 700, 740)]
    assert not is_heard(in_room(np.tile(np.concatenate([*bar, np.zeros(RATE)]), 3), 40, rate=RATE))


def test_speech_is_no_alarm_and_hides_none(data):
    speech = np.concatenate([take.samples for take in takes()[::12]])
    assert not is_heard(speech, 10)
    alarm = smoke_alarm(4, rate=RATE) * speech.std()
    assert is_heard(speech[: len(alarm)] + alarm)


def test_clips_that_come_in_a_burst_late_or_twice_hide_no_alarm():
    cut = list(clips(ALARM, 2, RATE))
    burst = Recorder()
    assert [burst.send(clip, RATE, START + at) for at, (_, clip) in enumerate(cut)][-1].concerns

    muddled = Recorder()
    muddled.send(room(1), RATE, START + HOUR)
    seen = [
        muddled.send(cut[at][1], RATE, START + round(cut[at][0] * SECOND)) for at in (4, 0, 0, 1, 3, 3, 2)
    ]
    assert [bool(one.concerns) for one in seen] == [False] * 6 + [True]


def test_an_alarm_ends_after_twenty_seconds_of_quiet_and_a_resend_does_not_bring_it_back():
    recorder = alarmed()
    alarm_ns = recorder.now_ns
    assert [kinds(one) for one in recorder.play(room(21), 7, RATE)] == [["smoke alarm"]] * 2 + [[]]
    assert kinds(recorder.send(ALARM[1:], RATE, alarm_ns)) == []


def test_a_long_clip_that_begins_with_the_last_beeps_ends_an_alarm():
    whole = in_room(np.pad(smoke_alarm(3, rate=RATE), (0, 25 * RATE)), rate=RATE)
    assert kinds(alarmed(whole[: 10 * RATE]).send(whole[10 * RATE :], RATE)) == []


def test_an_alarm_that_came_and_went_within_one_clip_is_told():
    alarmed(np.r_[ALARM, room(25)])


@pytest.mark.parametrize(
    "then",
    [np.zeros(40 * RATE), room(40, level=0.3), 0.02 * beeps([0.5, 0.5] * 40, 3100, RATE)],
    ids=["a dead microphone", "a roar", "a lost rhythm"],
)
def test_what_could_hide_the_beeps_does_not_end_an_alarm(then):
    assert kinds(alarmed().play(then, 10, RATE)[-1]) == ["smoke alarm"]


@pytest.mark.parametrize(
    ("recording", "then"),
    [
        (np.pad(ALARM, (RATE // 10, 0)), np.zeros(30 * RATE)),
        (np.pad(ALARM, (0, 5 * RATE)), np.zeros(30 * RATE)),
        (ALARM, np.random.default_rng(0).integers(-1, 2, 30 * RATE) / 2**15),
    ],
    ids=["after a hiccup", "within the clip", "with a restless last bit"],
)
def test_a_microphone_that_dies_does_not_end_an_alarm(recording, then):
    assert kinds(alarmed(recording).send(then, RATE)) == ["smoke alarm"]


def test_old_clips_and_the_passing_of_time_do_not_end_an_alarm():
    recorder = alarmed()
    assert kinds(recorder.send(room(25), RATE, START - HOUR)) == ["smoke alarm"]
    assert kinds(recorder.send(room(1), RATE, START + HOUR)) == ["smoke alarm"]


def test_silence_ends_an_alarm_if_that_is_what_the_microphone_sends_of_a_quiet_room():
    assert kinds(alarmed(0.1 * smoke_alarm(2, rate=RATE)).play(np.zeros(30 * RATE), 10, RATE)[-1]) == []


def test_an_alarm_outlasts_a_restart_and_one_that_was_forgotten_is_not_ended_unheard():
    restarted, forgetful = Recorder(), Recorder()
    restarted.microphone.load(alarmed().microphone.save())
    assert kinds(restarted.send(room(1), RATE)) == ["smoke alarm"]
    seen = forgetful.play(room(22), 11, RATE)
    assert [(kinds(one), one.states["smoke_alarm"]) for one in seen] == [(None, "unknown"), ([], "off")]


@pytest.mark.slow
def test_a_microphone_that_sends_only_silence_is_told_until_it_hears_again():
    recorder = Recorder()
    recorder.send(room(25), RATE)
    seen = recorder.play(np.full(DEAF_S * RATE, 0.25), DEAF_S / 2, RATE)
    assert [(kinds(one), one.states["smoke_alarm"]) for one in seen][1] == (["deaf"], "unknown")
    assert kinds(seen[0]) == kinds(recorder.send(room(1), RATE)) == []


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (wav(np.zeros(4000), 4000), "8,000 or more"),
        (wav(np.zeros(100)), "too short"),
        (wav(np.zeros(0)), "no samples"),
        (wav(np.full(8000, np.nan), subtype="FLOAT"), "no usable number"),
        (wav(np.arange(8000) * 1e20, subtype="FLOAT"), "full scale"),
        (wav(np.zeros(8000))[:30], "damaged"),
        (b"ID3\x04 some music", "neither a WAV file"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_clip_is_refused_with_the_cause(content, cause):
    with pytest.raises(InputError, match=cause):
        Recorder().microphone.observe(content, START, SoundOptions())
