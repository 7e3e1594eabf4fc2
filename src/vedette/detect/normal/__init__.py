"""The detector for a single series: it learns what is normal, and says when and how a series leaves it."""

from vedette.detect.normal.watcher import NormalWatcher

__all__ = ["NormalWatcher"]
