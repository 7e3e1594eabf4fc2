"""Numba, arranged so that each piece of a kernel is optimised and made into machine code only once.

By itself, Numba does both for every function, and again for each caller that has it inlined. Here a function
that a kernel calls is only translated for LLVM and tidied. The kernel that Python calls gathers those parts.
This rests on Numba's insides, which is why its version is held.
"""

from collections.abc import Callable, Iterator
from typing import Any

from numba.core import codegen, compiler, config, ir_utils, typed_passes, untyped_passes
from numba.core.compiler_lock import global_compiler_lock
from numba.core.compiler_machinery import FunctionPass, register_pass
from numba.core.registry import CPUDispatcher
from numba.core.types.misc import unliteral

from vedette.core.kernel_cache import KernelCache

_FOR_MAKING_ARRAYS = untyped_passes.InlineClosureLikes, typed_passes.NopythonRewrites
"""Numba's passes for comprehensions and for expressions of whole arrays."""


class Kernel(CPUDispatcher):  # type: ignore[misc]
    """A function as Python calls it. Other kernels see its part instead."""

    def __init__(self, function: Callable[..., Any], **options: Any) -> None:
        options |= {"nopython": True, "no_cfunc_wrapper": True}
        super().__init__(function, targetoptions=options, pipeline_class=_KernelCompiler)
        self._cache = KernelCache(function)
        self._part = _Part(function, targetoptions=options, pipeline_class=_PartCompiler)

    def compile(self, signature: Any) -> Any:
        """Compile it in spite of NUMBA_DISABLE_JIT, since Python can't run what kernels do with rows."""
        with global_compiler_lock:
            was_disabled, config.DISABLE_JIT = config.DISABLE_JIT, False
            try:
                return super().compile(signature)
            finally:
                config.DISABLE_JIT = was_disabled

    # CPython maps and unmaps memory whenever calls cross the end of a 16 KB piece of its stack, which the
    # compiler's do all the time. Asking for a huge frame gets one piece with room for them all.
    compile.__code__ = compile.__code__.replace(co_stacksize=1 << 17)

    @property
    def _numba_type_(self) -> Any:
        return self._part._numba_type_


class _Part(CPUDispatcher):  # type: ignore[misc]
    """A function as kernels call it."""

    def get_call_template(self, args: Any, kws: Any) -> Any:
        # Otherwise it would be compiled anew for each constant that it is given.
        return super().get_call_template(tuple(map(unliteral, args)), kws)

    def add_overload(self, result: Any) -> None:
        # Numba finds a function by its entry point. A part has none, so its description stands in.
        key = result.fndesc
        key.typemap = key.calltypes = None
        self.targetctx.insert_user_function(key, result.fndesc, [result.library])
        self.overloads[result.signature.args] = result._replace(entry_point=key, type_annotation=None)


class _Library(codegen.JITCodeLibrary):  # type: ignore[misc]
    def _optimize_functions(self, module: Any) -> None:
        """Do as Numba does, but set up no passes for a function that is only declared."""
        module.data_layout = self.codegen._data_layout
        for function in module.functions:
            if not function.is_declaration:
                passes, builder = self.codegen._function_pass_manager()
                passes.run(function, builder)


class _PartLibrary(_Library):
    def finalize(self) -> None:
        self._finalized = True


class _KernelLibrary(_Library):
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


@register_pass(mutates_CFG=False, analysis_only=False)
class _KeepVariables(FunctionPass):  # type: ignore[misc]
    """Takes out the deletions of variables, which are half of all statements and only release references."""

    _name = "keep_variables"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        ir_utils.remove_dels(state.func_ir.blocks)
        return True


class _Unspoken(tuple[Any, ...]):
    """The types of arguments. Numba spells them out for each pass, with every field of every row."""

    def __repr__(self) -> str:
        return "(...)"


class _Compiler(compiler.Compiler):  # type: ignore[misc]
    library: type

    def define_pipelines(self) -> Any:
        self.state.library = self.library(self.state.targetctx.codegen(), self.state.func_id.func_qualname)
        self.state.library.enable_object_caching()
        self.state.args = _Unspoken(self.state.args)
        [pipeline] = super().define_pipelines()
        if not self.state.flags.nrt:
            pipeline.passes = [step for step in pipeline.passes if step[0] not in _FOR_MAKING_ARRAYS]
            pipeline.add_pass_after(_KeepVariables, typed_passes.IRLegalization)
            pipeline.finalize()
        return [pipeline]


class _KernelCompiler(_Compiler):
    library = _KernelLibrary


class _PartCompiler(_Compiler):
    library = _PartLibrary

    def define_pipelines(self) -> Any:
        self.state.flags.no_compile = self.state.flags.no_cpython_wrapper = True
        return super().define_pipelines()
