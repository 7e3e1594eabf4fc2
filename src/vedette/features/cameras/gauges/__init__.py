"""Gauges: things in a camera's view that are read as a number."""
