"""Fits the models to labelled texts, and tests them and the lexicons on texts that were held out."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.tree import DecisionTreeClassifier

from vedette.core.arrays import Ints
from vedette.core.errors import InputError
from vedette_mood.scorers import TONES, Linear, Model, Tree, terms_of

PARTS = 5

Fit = Callable[[Sequence[str], Ints], Model]

_FEWEST_IN_A_LEAF = 5
_NEVER = -1e3
"""The bias of a tone of which there was no example."""


def fit_tree(texts: Sequence[str], tones: Ints) -> Tree:
    terms, has = _term_table(texts)
    fitted = DecisionTreeClassifier(min_samples_leaf=_FEWEST_IN_A_LEAF, random_state=0).fit(has, tones)
    nodes = fitted.tree_
    shares = np.zeros((nodes.node_count, len(TONES)))
    shares[:, fitted.classes_] = nodes.value[:, 0]
    asks = [terms[column] if column >= 0 else "" for column in nodes.feature]
    return Tree(asks, np.column_stack([nodes.children_left, nodes.children_right]), shares)


def fit_linear(texts: Sequence[str], tones: Ints) -> Linear:
    terms, has = _term_table(texts)
    fitted = LogisticRegression(max_iter=1000).fit(has, tones)
    weights, bias = np.zeros((len(terms), len(TONES))), np.full(len(TONES), _NEVER)
    # Of two tones, scikit-learn gives only the second one's weights, against the first.
    bias[fitted.classes_], weighed = 0, fitted.classes_[-len(fitted.coef_) :]
    weights[:, weighed], bias[weighed] = fitted.coef_.T, fitted.intercept_
    return Linear({term: row for row, term in enumerate(terms)}, weights, bias)


FITS: dict[str, Fit] = {"mood-tree": fit_tree, "mood-linear": fit_linear}


def parts_of(groups: Ints) -> Ints:
    """Cut texts into runs of whole groups, in the order in which the groups first come."""
    _, first, group = np.unique(groups, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(first))[group] * PARTS // len(first)


def held_out(fit: Fit, texts: Sequence[str], tones: Ints, parts: Ints) -> Ints:
    """Return each text's tone, as given by a model that was fitted to the other parts."""
    said = np.empty_like(tones)
    for part in np.unique(parts):
        seen = np.flatnonzero(parts != part).tolist()
        if len(np.unique(tones[seen])) < 2:
            raise InputError("Each tone's texts stand together, or in one group, so none can be held out.")
        model = fit([texts[row] for row in seen], tones[seen])
        said[parts == part] = [model.tone(texts[row]) for row in np.flatnonzero(parts == part).tolist()]
    return said


def _term_table(texts: Sequence[str]) -> tuple[list[str], Any]:
    """Return the terms that come more than once, and a sparse table of which text has which."""
    counter = CountVectorizer(analyzer=terms_of, min_df=2)
    try:
        has = counter.fit_transform(texts)
    except ValueError as error:
        raise InputError("The texts have no words in common to learn from.") from error
    return counter.get_feature_names_out().tolist(), has.sorted_indices()
