import threading

from vedette.cluster import peers
from vedette.web.pauses import WhichDevices


def test_a_frozen_worker_is_waited_for_only_while_it_has_its_lease(monkeypatch):
    monkeypatch.setattr(peers, "load_note", lambda *_: b"key")
    monkeypatch.setattr(peers, "_LOOK_EVERY_S", 0.01)
    asking, thawed = peers.Peers(None, None, 2, own=0), threading.Event()
    asking.on(WhichDevices, lambda _: ["pump"])
    monkeypatch.setattr(asking, "_addresses", iter([["own", "frozen"], ["own", None]]).__next__)
    monkeypatch.setattr(asking, "_send", lambda *_: thawed.wait(60))
    try:
        answers = asking.ask(WhichDevices())
    finally:
        thawed.set()
    assert (answers.replies, answers.missing) == ({0: ["pump"]}, [1])
