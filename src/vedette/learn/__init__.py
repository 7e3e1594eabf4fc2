"""Classifying and predicting. It knows neither a server nor a database."""

from typing import Any


def __getattr__(name: str) -> Any:
    """Importing scikit-learn takes a second, so only those who use it pay for it."""
    if name != "TwoStageSVC":
        raise AttributeError(f"module 'vedette.learn' has no attribute {name!r}")
    from vedette.learn.svm.estimator import TwoStageSVC

    return TwoStageSVC
