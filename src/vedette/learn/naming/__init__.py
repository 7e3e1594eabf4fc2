"""Suggests a name for an alert, from those that people gave to earlier ones."""
