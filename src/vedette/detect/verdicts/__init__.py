"""Learning from what people say: verdicts on alerts, and events that they mark as missed."""

from vedette.detect.verdicts.watcher import Verdicts

__all__ = ["Verdicts"]
