"""Names for the kinds of array that travel between modules."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Ids: TypeAlias = NDArray[np.int32]
Ints: TypeAlias = NDArray[np.int64]
Floats: TypeAlias = NDArray[np.float64]
Floats32: TypeAlias = NDArray[np.float32]
Flags: TypeAlias = NDArray[np.bool_]
Bytes: TypeAlias = NDArray[np.uint8]
Structs: TypeAlias = NDArray[Any]
"""A structured array."""
Row: TypeAlias = Any
"""One element of a structured array. Kernels read its fields as attributes."""
