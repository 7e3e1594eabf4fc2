"""Watches the series of one device or group together, and reports a relation between them that breaks."""

from vedette.detect.together.watcher import TogetherWatcher

__all__ = ["TogetherWatcher"]
