import os

from vedette.store.inbox import Inbox


def test_the_draft_of_a_killed_command_is_removed_and_one_that_is_being_written_is_not(tmp_path):
    for name in "1-old.npz.7.draft", "2-new.npz.8.draft":
        (tmp_path / name).write_bytes(b"PK")
    os.utime(tmp_path / "1-old.npz.7.draft", (0, 0))
    taken = []
    Inbox(tmp_path).empty(taken.append, taken.append)
    assert taken == []
    assert [path.name for path in tmp_path.iterdir()] == ["2-new.npz.8.draft"]
