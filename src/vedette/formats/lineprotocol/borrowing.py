"""Kernels that only borrow their arrays."""

from typing import Any, cast

from vedette.core.kernels import Function, kernel


def borrowing(function: Function) -> Function:
    """A kernel that can't make arrays, and so counts no references to those that it is given.

    Counting takes two atomic operations per array and call, which would halve the parser's speed.
    """
    compiled = kernel(function)
    cast(Any, compiled).targetoptions["_nrt"] = False
    return compiled
