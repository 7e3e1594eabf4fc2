"""Smoothed scores by group from reviews: a stand-in for a recommender whose own method is not known."""
