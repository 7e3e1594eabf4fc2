"""Classifiers for the rows of a table.

    training:   examples -> folds -> fitting -> training -> model
    predicting: examples -> model: features, methods
    explaining: examples -> understanding

Only `fitting` and `training` need scikit-learn.
"""
