"""Support vector machines for tables of any length: `machine` predicts, `recovery` and `estimator` fit."""
