"""The one way in which functions are compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic, overload

from vedette.core.compiler import Kernel

Function = TypeVar("Function", bound=Callable[..., Any])

_CACHE_LINE = 64
_OPTIONS = {"nogil": True, "error_model": "numpy"}


def kernel(function: Function) -> Function:
    """Compile on first use, cache on disk, and release the GIL.

    Division by zero gives infinity or NaN, as in NumPy. Fast-math stays off because NaN means "missing".
    """
    return cast(Function, Kernel(function, **_OPTIONS))


def borrowing(function: Function) -> Function:
    """Compile a kernel that can't make arrays, and so counts no references to those that it is given.

    Counting takes two atomic operations per array and call, which would halve a parser's speed. For the
    same reason it is inlined into the kernels that call it: an array is passed as seven words or more.
    """
    return cast(Function, Kernel(function, **_OPTIONS, _nrt=False, forceinline=True))


def prefetch(rows: Any, index: int, start: int, end: int) -> None:
    """In a kernel, have the processor begin to load those bytes of a row. It changes no result."""


@overload(prefetch, jit_options={"_nrt": False})  # type: ignore[untyped-decorator]
def _compiled_prefetch(rows: Any, index: Any, start: Any, end: Any) -> Any:
    def load(rows: Any, index: Any, start: Any, end: Any) -> None:
        row = numba.int64(rows.ctypes.data) + index * rows.itemsize
        for address in range((row + start) & -_CACHE_LINE, row + end, _CACHE_LINE):
            _prefetch_line(address)

    return load


@intrinsic  # type: ignore[untyped-decorator]
def _prefetch_line(_typing: Any, address: Any) -> Any:
    def build(_context: Any, builder: Any, _signature: Any, arguments: Any) -> None:
        signature = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
        function = builder.module.declare_intrinsic("llvm.prefetch", [cgutils.voidptr_t], signature)
        # The first cache can wait for only a few lines at once, and a row has dozens.
        to_read, to_second_cache, as_data = map(cgutils.int32_t, (0, 2, 1))
        builder.call(
            function, [builder.inttoptr(arguments[0], cgutils.voidptr_t), to_read, to_second_cache, as_data]
        )

    return numba.void(address), build
