import pytest

from tests.support.mqtt_steps import Stepper
from tests.support.servers import ADMIN


@pytest.fixture
def join(server):
    """Connects a Stepper to the server's broker, by default as the administrator."""
    clients = []

    def joining(name="", token=ADMIN, **options):
        clients.append(Stepper(server.mqtt_port, token, name, **options))
        return clients[-1]

    yield joining
    for client in clients:
        client.break_off()
