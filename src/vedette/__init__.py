"""Self-hosted monitoring that learns what normal is."""

__version__ = "0.1.0"
