import pytest

from tests.store.offsite.farm import Farm


@pytest.fixture(autouse=True)
def own_memory_of_rounds(tmp_path, monkeypatch):
    monkeypatch.setattr("platformdirs.user_state_path", lambda *_, **__: tmp_path / "state")


@pytest.fixture
def farm(tmp_path):
    with Farm(tmp_path / "data").opened() as farm:
        farm.read("pump", 1, 2, archived=True)
        farm.read("pump", 3)
        yield farm
