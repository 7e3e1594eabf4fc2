"""Numba, arranged so that each piece of a kernel is optimised and made into machine code only once.

By itself, Numba does both for every function, and again for each caller that has it inlined. Here a function
that a kernel calls is only translated for LLVM and tidied. The kernel that Python calls gathers those parts.
This rests on Numba's insides, which is why its version is held.
"""

from collections.abc import Callable, Iterator
from typing import Any

from numba.core import codegen, compiler, types
from numba.core.registry import CPUDispatcher

from vedette.core.kernel_cache import KernelCache


class Kernel(CPUDispatcher):  # type: ignore[misc]
    """A function as Python calls it. Other kernels see its part instead."""

    def __init__(self, function: Callable[..., Any], **options: Any) -> None:
        options |= {"nopython": True, "no_cfunc_wrapper": True}
        super().__init__(function, targetoptions=options, pipeline_class=_KernelCompiler)
        self._cache = KernelCache(function)
        self._part = _Part(function, targetoptions=options, pipeline_class=_PartCompiler)

    @property
    def _numba_type_(self) -> Any:
        return self._part._numba_type_


class _Part(CPUDispatcher):  # type: ignore[misc]
    """A function as kernels call it."""

    def get_call_template(self, args: Any, kws: Any) -> Any:
        # Otherwise it would be compiled anew for each constant that it is given.
        return super().get_call_template(tuple(map(types.unliteral, args)), kws)

    def add_overload(self, result: Any) -> None:
        # Numba finds a function by its entry point. A part has none, so its description stands in.
        key = result.fndesc
        key.typemap = key.calltypes = None
        self.targetctx.insert_user_function(key, result.fndesc, [result.library])
        self.overloads[result.signature.args] = result._replace(entry_point=key, type_annotation=None)


class _PartLibrary(codegen.JITCodeLibrary):  # type: ignore[misc]
    def finalize(self) -> None:
        self._finalized = True


class _KernelLibrary(codegen.JITCodeLibrary):  # type: ignore[misc]
    def finalize(self) -> None:
        # The linker drops a function that nothing has called yet, so callers must come first.
        self._linking_libraries = list(_callees_first(self, set()))[::-1]
        super().finalize()


def _callees_first(caller: Any, seen: set[Any]) -> Iterator[Any]:
    for callee in caller._linking_libraries:
        if callee not in seen:
            seen.add(callee)
            if isinstance(callee, _PartLibrary):
                yield from _callees_first(callee, seen)
            yield callee


class _KernelCompiler(compiler.Compiler):  # type: ignore[misc]
    def define_pipelines(self) -> Any:
        self.state.library = _KernelLibrary(self.state.targetctx.codegen(), self.state.func_id.func_qualname)
        self.state.library.enable_object_caching()
        return super().define_pipelines()


class _PartCompiler(compiler.Compiler):  # type: ignore[misc]
    def define_pipelines(self) -> Any:
        self.state.library = _PartLibrary(self.state.targetctx.codegen(), self.state.func_id.func_qualname)
        self.state.flags.no_compile = self.state.flags.no_cpython_wrapper = True
        return super().define_pipelines()
