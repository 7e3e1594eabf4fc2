"""Ways to tell whether a text is negative, neutral or positive: two lexicons, and two kinds of model."""

import html
import re
from collections.abc import Callable
from functools import cache
from itertools import pairwise
from typing import Any, Literal

import numpy as np
from msgspec import Struct

from vedette.core.arrays import Floats, Ints

TONES = NEGATIVE, NEUTRAL, POSITIVE = range(3)
TONE_NAMES = ("negative", "neutral", "positive")
LONGEST = 1000
"""Only so many characters of a text are read. VADER's cost grows with the square of the length."""

Lexicon = Literal["vader", "textblob"]

_VADER_NEUTRAL = 0.05  # As its authors advise.
_ADDRESS = re.compile(r"https?://\S+|@\w+")
_TERM = re.compile(r"[:;=]-?[()dp]|\w+(?:'\w+)?|[^\w\s.,]")


def tidied(text: str) -> str:
    """Drop links and handles. The paper also drops stop words and emoji, which turns "not good" round."""
    return _ADDRESS.sub(" ", html.unescape(text[:LONGEST])).replace("\N{RIGHT SINGLE QUOTATION MARK}", "'")


@cache
def _vader() -> Any:
    from vaderSentiment.vaderSentiment import SentimentIntensityAnalyzer

    return SentimentIntensityAnalyzer()


def by_vader(text: str) -> int:
    polarity: float = _vader().polarity_scores(tidied(text))["compound"]
    return NEUTRAL + (polarity >= _VADER_NEUTRAL) - (polarity <= -_VADER_NEUTRAL)


def by_textblob(text: str) -> int:
    from textblob import TextBlob

    polarity: float = TextBlob(tidied(text)).polarity
    return NEUTRAL + (polarity > 0) - (polarity < 0)


LEXICONS: dict[Lexicon, Callable[[str], int]] = {"vader": by_vader, "textblob": by_textblob}


def terms_of(text: str) -> set[str]:
    """Return the words, emoji and pairs of them. The pairs let a model learn "not good"."""
    words = _TERM.findall(tidied(text).casefold())
    return {*words, *map(" ".join, pairwise(words))}


class Model(Struct, tag_field="kind"):
    def chances(self, text: str) -> Floats:
        """Return the probability of each tone."""
        raise NotImplementedError

    def tone(self, text: str) -> int:
        return int(self.chances(text).argmax())


class Tree(Model, tag="mood-tree"):
    """The decision tree that the paper names. Each node asks whether the text has a term."""

    asks: list[str]
    """The term of each node, which is empty at a leaf."""
    children: Ints
    """For each node, the next one without its term, and the next one with it."""
    shares: Floats

    def chances(self, text: str) -> Floats:
        terms, node = terms_of(text), 0
        while self.asks[node]:
            node = self.children[node, int(self.asks[node] in terms)]
        return np.asarray(self.shares[node])


class Linear(Model, tag="mood-linear"):
    """Logistic regression on the terms that a text has."""

    rows: dict[str, int]
    weights: Floats
    """A row for each term, and a column for each tone."""
    bias: Floats

    def chances(self, text: str) -> Floats:
        known = sorted(self.rows[term] for term in terms_of(text) if term in self.rows)
        evidence = self.bias + self.weights[known].sum(axis=0)
        odds = np.exp(evidence - evidence.max())
        return np.asarray(odds / odds.sum())
