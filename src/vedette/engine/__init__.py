"""Runs the watchers over records, in memory or behind a journal."""
