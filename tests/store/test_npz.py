import numpy as np
import pytest

from tests.support.pieces import in_pieces
from vedette.core.errors import InputError
from vedette.store import npz

ARRAYS = {"table": np.asfortranarray(np.arange(60.0).reshape(20, 3)), "none": np.zeros(0, np.int32)}


def test_numpy_reads_what_is_written_in_pieces(tmp_path):
    with in_pieces(7), (path := tmp_path / "arrays.npz").open("wb") as file:
        npz.write(file, **ARRAYS)
    with np.load(path) as saved:
        np.testing.assert_equal(dict(saved), ARRAYS)


def test_what_an_earlier_version_left_in_the_inbox_is_read(tmp_path):
    np.savez(path := tmp_path / "arrays.npz", **ARRAYS)
    np.testing.assert_equal(npz.read(path), ARRAYS)


@pytest.mark.parametrize("damage", [lambda data: data[:-30], lambda data: data[:300] + b"?" + data[301:]])
def test_damage_is_refused(tmp_path, damage):
    np.savez(path := tmp_path / "arrays.npz", **ARRAYS)
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(InputError, match="damaged"):
        npz.read(path)
