"""NumPy's archives of arrays, written and read without holding any array in memory."""

import struct
from pathlib import Path
from typing import IO
from zipfile import BadZipFile, ZipFile, ZipInfo

import numpy as np
from numpy.lib import format as npy

from vedette.core import paged
from vedette.core.errors import InputError

_LOCAL_HEADER = struct.Struct("<26xHH")
"""What a ZIP file has before each member. It ends with the lengths of the two fields that follow it."""


def write(file: IO[bytes], **arrays: paged.Array) -> None:
    with ZipFile(file, "w") as archive:
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                header = npy.header_data_from_array_1_0(array) | {"fortran_order": False}
                npy.write_array_header_1_0(member, header)
                for (part,) in paged.pieces(array):
                    member.write(np.ascontiguousarray(part).data)


def read(path: Path) -> dict[str, paged.Array]:
    """Return the arrays of an archive that is not compressed, mapped where they lie and read-only."""
    with path.open("rb") as file:
        try:
            with ZipFile(file) as archive:
                damaged, members = archive.testzip(), archive.infolist()
        except BadZipFile:
            damaged = path.name
        if damaged:
            raise InputError(f"{path} was damaged on the disk. Import the file again.")
        return {member.filename.removesuffix(".npy"): _array(file, member) for member in members}


def _array(file: IO[bytes], member: ZipInfo) -> paged.Array:
    file.seek(member.header_offset)
    file.seek(sum(_LOCAL_HEADER.unpack(file.read(_LOCAL_HEADER.size))), 1)
    npy.read_magic(file)
    shape, is_by_columns, dtype = npy.read_array_header_1_0(file)
    return paged.mapped(file, file.tell(), shape, dtype, "F" if is_by_columns else "C")
