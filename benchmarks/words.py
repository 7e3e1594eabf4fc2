"""Spoken digits: other takes, other speakers, noise and untaught words, beside a baseline and the paper."""

from itertools import repeat

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from benchmarks.measure import report
from tests.support.folders import DATA, NO_DATA
from tests.support.simulate.mouths import mouth
from tests.support.simulate.sound import LOOKALIKES, noise
from tests.support.speech import SPEECH_RATE, Recorder, takes, taught, verdict_on, words_in
from vedette.papers import audio_visual

SNRS_DB = (20, 15, 10, 5, 0)
CLEAN_DB = 50
FIRST_TESTED = 15
NOTHING = 10
"""The class of a clip without a word."""


def in_noise(take, snr_db, random):
    """A second with the word somewhere in it, and white noise that is so far below the word's power."""
    word = take.samples[:SPEECH_RATE] / take.samples.std()
    before = round(random.uniform(0.3, 0.7) * (SPEECH_RATE - len(word)))
    second = np.pad(word, (before, SPEECH_RATE - len(word) - before)) * take.word.isdigit()
    return 0.02 * (second + random.normal(0, 10 ** (-snr_db / 20), SPEECH_RATE))


def truth_of(examples):
    return np.array([int(take.word) if take.word.isdigit() else NOTHING for take in examples])


def cepstra_of(seconds):
    return np.array([audio_visual.cepstra(second, SPEECH_RATE) for second in seconds])


def mouths_of(examples, random):
    speakers = sorted({take.speaker for take in takes()})
    return np.array([mouth(take.word, speakers.index(take.speaker), random) for take in examples])


def summarised(cepstra):
    """The mean and spread of each coefficient in each fifth of the second."""
    parts = np.array_split(cepstra, 5, axis=1)
    return np.hstack([measure(part, axis=1) for part in parts for measure in (np.mean, np.std)])


class Methods:
    """All methods, taught the same takes. The baseline and the network also get noisy copies."""

    def __init__(self, examples, random):
        self.model = taught(examples)
        examples = [*examples, *(take._replace(word="") for take in examples[::10])]
        truth, is_spared = truth_of(examples), random.random(len(examples)) < 0.2
        levels = [np.full(len(examples), CLEAN_DB), *random.uniform(0, 25, (3, len(examples)))]
        heard = np.array([cepstra_of(map(in_noise, examples, own, repeat(random))) for own in levels])
        seen = mouths_of(examples, random)

        self.plain = make_pipeline(StandardScaler(), LogisticRegression(C=0.1, max_iter=500))
        self.plain.fit(summarised(np.concatenate(heard)), np.tile(truth, 4))
        self.ear = audio_visual.fit_branch(
            np.concatenate(heard[:, ~is_spared]), np.tile(truth[~is_spared], 4)
        )
        self.eye = audio_visual.fit_branch(seen[~is_spared], truth[~is_spared], rate=0.003)
        self.fusion = audio_visual.fit_fusion(
            audio_visual.scores(self.ear, np.concatenate(heard[:, is_spared])),
            np.tile(audio_visual.scores(self.eye, seen[is_spared]), (4, 1)),
            np.tile(truth[is_spared], 4),
        )

    def right(self, examples, seen, snr_db, random):
        """Each method's share of right answers. Without noise, Vedette's own gets the files as they are."""
        seconds = [in_noise(take, CLEAN_DB if snr_db is None else snr_db, random) for take in examples]
        files = [take.samples for take in examples] if snr_db is None else seconds
        verdicts, cepstra = [verdict_on(self.model, one) for one in files], cepstra_of(seconds)
        by_ear, by_eye = audio_visual.scores(self.ear, cepstra), audio_visual.scores(self.eye, seen)
        said = {
            "sound": [int(one.nearest) if one.is_known else NOTHING for one in verdicts],
            "sound, made to choose": [int(one.nearest) for one in verdicts],
            "baseline": self.plain.predict(summarised(cepstra)),
            "paper, sound": by_ear.argmax(axis=1),
            "paper, drawn mouths": by_eye.argmax(axis=1),
            "paper, fused": audio_visual.fused_scores(self.fusion, by_ear, by_eye).argmax(axis=1),
        }
        return {method: np.mean(answers == truth_of(examples)) for method, answers in said.items()}


def compare(random):
    tested = [take for take in takes() if take.number >= FIRST_TESTED]
    methods = Methods([take for take in takes() if take.number < FIRST_TESTED], random)
    seen = mouths_of(tested, random)
    rows = [methods.right(tested, seen, snr_db, random) for snr_db in (None, *SNRS_DB)]
    for method in rows[0]:
        shares = " ".join(f"{row[method]:.1%}" for row in rows)
        report(f"Other takes: clean, then 20 to 0 dB; {method}", shares)
    stream(methods.model, tested[::2], random)

    rows, speakers = [], sorted({take.speaker for take in takes()})
    for pair in (speakers[at::3] for at in range(3)):
        known = [take for take in takes() if take.speaker not in pair]
        tested = [take for take in takes() if take.speaker in pair]
        rows.append(Methods(known, random).right(tested, mouths_of(tested, random), None, random))
    for method in rows[0]:
        report(f"Other speakers; {method}", f"{np.mean([row[method] for row in rows]):.1%}")


def stream(model, tested, random):
    recorder, right, wrong = Recorder(model), 0, 0
    for take in tested:
        before = random.integers(SPEECH_RATE // 2, SPEECH_RATE * 3 // 2)
        word = np.pad(take.samples / take.samples.std(), (before, 3 * SPEECH_RATE))[: 3 * SPEECH_RATE]
        said = words_in(recorder.play(0.02 * (word + 0.1 * noise(len(word), random, 1)), 0.5, SPEECH_RATE))
        right, wrong = right + (take.word in said), wrong + len(set(said) - {take.word})
    report(
        "Other takes in half-second clips, at 20 dB: named; misnamed",
        f"{right / len(tested):.1%}; {wrong / len(tested):.1%}",
    )


def untaught(random):
    known, unknown, noises = [], [], []
    for words in ("01234", "56789"):
        model = taught(take for take in takes() if take.word in words and take.number < FIRST_TESTED)
        for take in (take for take in takes() if take.number >= FIRST_TESTED):
            said = model.name(verdict_on(model, take.samples))
            (known if take.word in words else unknown).append(
                said == (take.word if take.word in words else "unknown")
            )
        bursts = [noise(random.integers(400, 8000), random, random.uniform(-1, 2)) for _ in range(70)]
        bursts += [
            make(hz, SPEECH_RATE)[:6000] for make in LOOKALIKES.values() for hz in (300, 520, 1000, 3000)
        ]
        for burst in bursts:
            padded = np.pad(burst, 4000)
            noises.append(not verdict_on(model, padded + 0.03 * noise(len(padded), random, 1)).is_known)
    report(
        "Five digits taught: those named; the other five unknown",
        f"{np.mean(known):.1%}; {np.mean(unknown):.1%}",
    )
    report("Five digits taught: bursts of noise and beeps unknown", f"{sum(noises)} of {len(noises)}")


def tolerances():
    speakers, verdicts = sorted({take.speaker for take in takes()}), []
    for pair in (speakers[at::3] for at in range(3)):
        model = taught(take for take in takes() if take.speaker not in pair and take.word < "5")
        verdicts += [(take.word, verdict_on(model, take.samples)) for take in takes() if take.speaker in pair]
    for tolerance in (1, 1.2):
        said = [(word, one.nearest if one.strangeness <= tolerance else None) for word, one in verdicts]
        named = np.mean([answer == word for word, answer in said if word < "5"])
        unknown = np.mean([answer is None for word, answer in said if word >= "5"])
        report(
            f"Other speakers, five digits, tolerance {tolerance}: named; unknown",
            f"{named:.1%}; {unknown:.1%}",
        )


def main():
    if not DATA.is_dir():
        report("Skipped", NO_DATA)
        return
    untaught(np.random.default_rng(0))
    tolerances()
    compare(np.random.default_rng(0))
