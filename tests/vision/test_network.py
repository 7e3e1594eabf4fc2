import pytest

from vedette.core.errors import VedetteError
from vedette.vision import network


def test_a_hub_that_is_out_of_reach_is_not_asked_again_for_every_photo(tmp_path, monkeypatch):
    def download(*_, revision, **__):
        assert revision == weights.revision
        return answers.pop(0)()

    def fail():
        raise ConnectionError

    answers = [fail, lambda: tmp_path]
    weights = network.Weights("none/such", "a" * 40, "", 1, "VEDETTE_NONE_SUCH")
    monkeypatch.setattr("huggingface_hub.hf_hub_download", download)
    monkeypatch.setattr(network, "_unfetched", {})
    for _ in range(2):
        with pytest.raises(VedetteError, match=r"broke off.*set VEDETTE_NONE_SUCH"):
            weights.find()
    monkeypatch.setattr(network, "ASK_AGAIN_S", 0)
    assert weights.find() == tmp_path
