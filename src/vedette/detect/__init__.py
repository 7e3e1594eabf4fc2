"""Watchers that learn what is normal and say what is not."""
