"""Runs the watchers on a copy, over the stored history. Nothing here stores, sends or switches."""
