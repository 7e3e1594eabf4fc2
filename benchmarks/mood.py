"""The example that makes a daily index of short texts: its scorers, its interval and its alert."""

import re
import sys
import time
from datetime import date, timedelta

import numpy as np
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

import vedette
from benchmarks.measure import report
from tests.support.examples import EXAMPLES
from tests.support.folders import DATA, NO_DATA
from vedette.learn.report import count_confusion, mean_f1

sys.path.append(str(EXAMPLES / "tweet-sentiment"))

from vedette_mood.fitting import FITS, held_out, parts_of
from vedette_mood.index import Tally
from vedette_mood.scorers import LEXICONS, NEGATIVE, NEUTRAL, by_textblob, tidied
from vedette_mood.turns import follow

NEUTRAL_WITHIN = 0.5
FILES = {"Tweets": "tweets_GroundTruth.txt", "Reviews": "amazonReviewSnippets_GroundTruth.txt"}
SITES = 100


def read(name):
    """Return each text once, the tone that people gave it, and its review or else its own number."""
    rows = [line.split("\t") for line in (DATA / "text" / FILES[name]).read_text("utf-8").splitlines()]
    ids, ratings, texts = zip(
        *{" ".join(tidied(row[2]).lower().split()): row for row in rows}.values(), strict=True
    )
    ratings = np.array(ratings, float)
    tones = NEUTRAL + (ratings > NEUTRAL_WITHIN) - (ratings < -NEUTRAL_WITHIN)
    return texts, tones, np.array([int(id_.split("_")[0]) for id_ in ids])


def as_in_the_paper(text):
    words = re.findall("[a-z]+", tidied(text).lower())
    return by_textblob(" ".join(word for word in words if word not in ENGLISH_STOP_WORDS))


def tally(tones):
    return Tally(*np.bincount(tones, minlength=3).tolist())


def scorers(name, other):
    """Report how right each scorer is, and return the tones by people and by each."""
    (texts, tones, groups), (other_texts, other_tones, _) = read(name), read(other)
    said = {"the commonest tone": np.full_like(tones, np.bincount(tones).argmax())}
    for how, tone in {"textblob, cleaned as in the paper": as_in_the_paper, **LEXICONS}.items():
        tone("Load it first.")
        started_s = time.process_time()
        said[how] = np.array(list(map(tone, texts)))
        report(f"{name}, {how}", f"{len(texts) / (time.process_time() - started_s):,.0f} texts a CPU second")
    for how, fit in FITS.items():
        said[how] = held_out(fit, texts, tones, parts_of(groups))
        said[f"{how} from the {other.lower()}"] = np.array(
            list(map(fit(other_texts, other_tones).tone, texts))
        )
    report(name, f"{len(texts):,} texts, index {tally(tones).mood:.2f} by people")
    for how, answers in said.items():
        right, f1 = np.mean(answers == tones), mean_f1(count_confusion(tones, answers, 3))
        report(f"{name}, {how}", f"{right:.1%} right, mean F1 {f1:.2f}, index {tally(answers).mood:.2f}")
    return tones, said


def coverage(said, rng):
    whole = tally(said)
    for texts in (5, 20, 200):
        days = rng.multinomial(texts, np.array(whole) / whole.texts, 5000).tolist()
        low, high = np.array([Tally(*day).interval for day in days]).T
        report(
            f"Intervals that hold, {texts} texts",
            f"{np.mean((low <= whole.mood) & (whole.mood <= high)):.1%}",
        )


def drawn_days(tones, said, texts, sour, rng):
    """Draw each day's texts from the real ones. On a sour day, a further share are truly negative."""
    usual, negative = (np.array(tally(each)) / len(each) for each in (said, said[tones == NEGATIVE]))
    days = {}
    for number, share in enumerate(sour + rng.normal(0, 0.03, len(sour))):
        chances = ((1 - share) * usual + share * negative).clip(0)
        amount = max(rng.poisson(texts), 1)
        days[date(2026, 1, 1) + timedelta(number)] = Tally(
            *rng.multinomial(amount, chances / chances.sum()).tolist()
        )
    return days


def holding(days, first):
    """Return whether the alert holds after each day from `first` on."""
    return np.array([turn is not None for turn in follow(days)][first:])


def alerts(tones, said, rng):
    for texts in (10, 50, 500):
        quiet = [holding(drawn_days(tones, said, texts, np.zeros(60), rng), 0).any() for _ in range(SITES)]
        report(f"{texts} texts a day, no turn", f"{sum(quiet)} of {SITES} sources alert in 60 days")
        for share in (0.2, 0.5):
            sour = np.repeat([0, share, 0], [28, 14, 14])
            held = np.array([holding(drawn_days(tones, said, texts, sour, rng), 28) for _ in range(SITES)])
            told = held[held[:, :14].any(axis=1)]
            early = (told[:, :13] > told[:, 1:14]).any(axis=1).sum()
            report(
                f"{texts} texts a day, {share:.0%} turn negative",
                f"{len(told)} of {SITES} told, on day {np.median(told.argmax(axis=1)) + 1:.0f}; "
                f"{early} cleared early, {told[:, -1].sum()} open 14 days after it",
            )


def learned(tones, said, rng, years=30):
    """Report what the ordinary watchers make of the four series of a steady source."""
    messages = 0
    for _ in range(years):
        days = drawn_days(tones, said, 50, np.zeros(365), rng).values()
        table = np.array([(day.mood, *day.interval, day.texts) for day in days])
        messages += len(vedette.scan(table, 1.7e9 + 86_400 * np.arange(len(table))).messages)
    report("Learned alerts, 50 texts a day, no turn", f"{messages} messages in {years} years")


def main():
    if not DATA.is_dir():
        report("Skipped", NO_DATA)
        return
    tones, said = scorers("Tweets", "Reviews")
    scorers("Reviews", "Tweets")
    rng = np.random.default_rng(0)
    coverage(said["mood-linear"], rng)
    alerts(tones, said["mood-linear"], rng)
    learned(tones, said["mood-linear"], rng)
