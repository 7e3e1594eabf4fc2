"""The name under which people and their devices reach this computer."""

import os
import socket
from pathlib import Path

SIGNS_OF_A_CONTAINER = (Path("/.dockerenv"), Path("/run/.containerenv"))


def outside_name() -> str:
    """A container's own name means nothing outside it, but its published ports are on its host's loopback."""
    in_container = any(sign.exists() for sign in SIGNS_OF_A_CONTAINER)
    return os.environ.get("VEDETTE_HOSTNAME") or ("localhost" if in_container else socket.gethostname())
