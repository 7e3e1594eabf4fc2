"""Classifying and predicting. It knows neither a server nor a database."""
