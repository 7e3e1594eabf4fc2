import os
import tempfile
from pathlib import Path
from types import SimpleNamespace

import psutil

from vedette.core import scratch
from vedette.store.scratch import scratch_folder


def test_a_temporary_folder_in_memory_is_passed_over_unless_it_was_asked_for(tmp_path, monkeypatch):
    (memory := tmp_path / "memory").mkdir()
    mounts = [
        SimpleNamespace(mountpoint="/", fstype="ext4"),
        SimpleNamespace(mountpoint=memory, fstype="tmpfs"),
    ]
    monkeypatch.setattr(psutil, "disk_partitions", lambda all: mounts)
    monkeypatch.setattr(scratch, "_ALWAYS_ON_DISK", tmp_path)
    monkeypatch.setattr(tempfile, "tempdir", str(memory))
    monkeypatch.delenv("TMPDIR", raising=False)
    assert scratch.scratch_disk() == tmp_path
    with scratch_folder(0) as for_a_backup:
        assert for_a_backup.parent == tmp_path
        assert (for_a_backup / "lock").exists()  # So that it is removed after a kill.
    monkeypatch.setenv("TMPDIR", str(memory))
    assert scratch.scratch_disk() == memory


def test_the_folder_of_a_killed_process_is_removed_and_that_of_a_running_one_is_not(tmp_path, monkeypatch):
    monkeypatch.setattr(scratch, "scratch_disk", lambda: tmp_path)
    with scratch.working_folder() as running:
        (killed := Path(f"{running}-killed")).mkdir()
        (killed / "lock").touch()
        for folder in running, killed:
            os.utime(folder / "lock", (0, 0))
        with scratch.working_folder():
            assert running.exists()
            assert not killed.exists()
    assert list(tmp_path.iterdir()) == []
