import asyncio
from types import SimpleNamespace

import pytest

from tests.support.receivers import Webhook
from vedette.connect.heartbeat import Heartbeat, HeartbeatSettings
from vedette.core.errors import VedetteError
from vedette.core.partitions import Answers
from vedette.core.settings import Secret


@pytest.mark.parametrize(
    ("answers", "cause"),
    [(Answers({0: True}, [1]), "partition 1 is unwatched"), (Answers({0: True, 1: False}, []), "scored")],
)
def test_a_heartbeat_is_held_back_while_any_partition_is_not_watched(answers, cause):
    services = SimpleNamespace(store=SimpleNamespace(partitions=SimpleNamespace(ask=lambda _: answers)))
    with Webhook() as hook, pytest.raises(VedetteError, match=cause):
        asyncio.run(Heartbeat(services, HeartbeatSettings(url=Secret(f"http://{hook.address}/"))).run())
    assert not hook.beats
