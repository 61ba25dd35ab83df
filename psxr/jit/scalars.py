"""Operations on one integer that numba lacks: counting its bits, and hiding it from LLVM."""

from typing import Any

from llvmlite import ir
from numba import types

from psxr.jit.simd import intrinsic


@intrinsic
def settled(typing: Any, value: Any) -> Any:
    """The same value, with its origin hidden so that LLVM does not work it out again in a loop."""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        frozen = ir.Instruction(builder.block, args[0].type, "freeze", args)
        builder._insert(frozen)
        return frozen

    return value(value), lower


def hidden(builder: Any, value: Any) -> Any:
    """Pass an IR integer or address through empty assembly, which is the same on any CPU."""
    call = builder.asm(ir.FunctionType(value.type, [value.type]), "", "=r,0", [value], False)
    set.update(call.attributes, ("nounwind", "readnone", "willreturn"))  # It may be moved freely.
    return call


@intrinsic
def veiled(typing: Any, value: Any) -> Any:
    """The same integer, with nothing about it known to LLVM, which sees through `settled`."""
    return value(value), lambda context, builder, signature, args: hidden(builder, args[0])


@intrinsic
def lowest_bit(typing: Any, value: Any) -> Any:
    """The position of an integer's lowest set bit, or 64 if it is zero."""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.cttz(args[0], ir.IntType(1)(0))

    return types.int64(types.int64), lower


@intrinsic
def bit_length(typing: Any, value: Any) -> Any:
    """The number of bits up to an integer's highest set bit."""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.sub(args[0].type(64), builder.ctlz(args[0], ir.IntType(1)(0)))

    return types.int64(types.int64), lower
