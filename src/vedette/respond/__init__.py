"""Turns findings into alerts."""
