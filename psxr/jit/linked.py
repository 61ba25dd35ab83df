"""`subroutine` and `inline` for deep call trees, optimised once as part of their kernel.

numba optimises every function and makes machine code for it, with all that it calls, so the
deepest code is compiled again at each level above. These functions stay as IR until a kernel links
them in.
"""

from collections.abc import Callable
from types import SimpleNamespace
from typing import Any, TypeVar, cast

import numba
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler

from psxr.jit import _INTERNAL

F = TypeVar("F", bound=Callable[..., object])


class _IrLibrary(JITCodeLibrary):
    # With no machine code, there is nowhere to store the function's Python environment.
    codegen: Any = SimpleNamespace(set_env=lambda name, environment: None)

    def _optimize_final_module(self) -> None:
        """The kernel's own optimisation covers this code."""

    def _finalize_final_module(self) -> None:
        self._finalized = True

    def add_ir_module(self, ir_module: Any) -> None:
        for function in ir_module.functions:
            if not function.is_declaration and "alwaysinline" not in function.attributes:
                function.attributes.add("noinline")
        super().add_ir_module(ir_module)


class _IrCompiler(Compiler):
    def define_pipelines(self) -> Any:
        state: Any = self.state
        state.library = _IrLibrary(state.targetctx.codegen(), state.func_id.func_name)
        return super().define_pipelines()


def _linked(function: F, forceinline: bool) -> F:
    # Left unset, `forceinline` would be inherited from whichever caller is compiled first.
    options = {**_INTERNAL, "forceinline": forceinline, "pipeline_class": _IrCompiler}
    return cast(F, numba.njit(**options)(function))


def subroutine(function: F) -> F:
    """Compile a function that only kernels can call. It is never copied into them."""
    return _linked(function, forceinline=False)


def inline(function: F) -> F:
    """Like `subroutine`, but copied into each caller, where constant arguments specialise it."""
    return _linked(function, forceinline=True)
