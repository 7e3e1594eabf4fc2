"""Watches how long on/off series stay as they are: a light left on, a door that is not opened."""

from vedette.detect.durations.watcher import DurationsWatcher

__all__ = ["DurationsWatcher"]
