"""Makes small input take the way of large input."""

from contextlib import contextmanager
from unittest.mock import patch

from vedette.core import paged


@contextmanager
def in_pieces(cells):
    """In the block, every array of a table lies in a file, and is worked on so many cells at a time."""
    with patch.multiple(paged, PIECE=cells, HELD_BYTES=0):
        yield
