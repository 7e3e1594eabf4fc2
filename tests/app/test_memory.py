"""What a server must not have in memory. `make bench` measures how much it has."""

import re

import pytest

from tests.support.receivers import Webhook
from tests.support.servers import ENVIRONMENT, Server, eventually

SETTINGS = '[[rule]]\nname = "Warm"\nmetric = "heat"\nabove = 0\n[[notify]]\nurl = "json://{address}"'
NUMBAS_COMPILER, APPRISES_OTHER_PLUGINS = "numba.np.arraymath", "oauthlib"
HEAVY = {"alembic", "av", "cryptography", "httpx", "lark", "onnxruntime", "pandas", "pymodbus"}
HEAVY |= {"plotly.graph_objects", "scipy.linalg", "sklearn", NUMBAS_COMPILER, APPRISES_OTHER_PLUGINS}


@pytest.mark.slow
def test_a_plain_server_loads_no_heavy_library(tmp_path):
    Server(tmp_path / "data").start().stop()  # Only a new or an older folder needs Alembic.
    environment = ENVIRONMENT | {"PYTHONPROFILEIMPORTTIME": "1"}
    with Webhook() as webhook:
        (settings := tmp_path / "vedette.toml").write_text(SETTINGS.format(address=webhook.address))
        with Server(tmp_path / "data", "--config", settings, environment=environment) as server:
            for heat in (-2, -1, 5):
                server.http.post("/write", content=f"room,device=freezer heat={heat}").raise_for_status()
            reading = {"device": "cooler", "metric": "heat", "value": 5}
            server.http.post("/api/readings", json=[reading]).raise_for_status()
            eventually(lambda: webhook.about("cooler"))
            for address in ("/", "/chart?series=0", "/chart/band?series=0", "/plotly.js"):
                server.http.get(address).raise_for_status()
    imported = set(re.findall(r"^import time:.*\| +(\S+)$", server.log, re.MULTILINE))
    assert {"numba", "apprise"} <= imported
    assert not imported & HEAVY
