"""Understanding a table of numbers: its operating modes, readable rules, and redundant columns.

    modes:   medians, hyperheuristic -> modes
    reducts: cuts -> reducts
    rules:   colony, cuts, reducts, rules -> anfis

Only `estimators` needs scikit-learn, so a server that shows these on a page doesn't load it.
"""
