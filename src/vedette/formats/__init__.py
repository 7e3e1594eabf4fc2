"""Bytes to batches: wire protocols and table files."""
