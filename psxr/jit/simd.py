"""Fixed-width vectors for kernels, lowered to generic LLVM IR so that they suit any CPU.

A vector keeps its element type through arithmetic, and integers wrap. A scalar on the right of an
operator is converted to that type and broadcast. A comparison gives a vector of booleans.
"""

import functools
import operator
from collections.abc import Callable
from typing import Any, TypeAlias

from llvmlite import ir
from numba import extending, types
from numba.core.datamodel import models

Vector: TypeAlias = Any  # Vectors exist only in compiled code, out of mypy's sight.

_INDEX = ir.IntType(32)


class VectorType(types.Type):
    """The type of `lanes` values of the numba type `element`."""

    def __init__(self, element: Any, lanes: int) -> None:
        self.element, self.lanes = element, lanes
        super().__init__(f"{element}x{lanes}")


class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: VectorType) -> None:
        element = manager.lookup(vector.element).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, vector.lanes))


extending.register_model(VectorType)(_VectorModel)

U8, I16, I32 = (VectorType(element, 8) for element in (types.uint8, types.int16, types.int32))


def intrinsic(definition: Callable[..., Any]) -> Any:
    """Define an operation from a function of types that returns a signature and an IR builder."""
    return extending.intrinsic(definition)


def _broadcast(context: Any, builder: Any, value: Any, source: Any, vector: VectorType) -> Any:
    if isinstance(source, VectorType):
        return value
    empty = context.get_value_type(vector)(ir.Undefined)
    scalar = context.cast(builder, value, source, vector.element)
    first = builder.insert_element(empty, scalar, _INDEX(0))
    return builder.shuffle_vector(first, empty, ir.VectorType(_INDEX, vector.lanes)(None))


def _define(function: Any, emit: Callable[..., Any], compares: bool = False) -> None:
    """Define `function(vector, vector or scalar)` as `emit(builder, element type, a, b)`."""

    def result_type(a: Any, b: Any) -> VectorType | None:
        if isinstance(a, VectorType) and (a == b or isinstance(b, types.Number)):
            return VectorType(types.boolean, a.lanes) if compares else a
        return None

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vector, other = signature.args
        b = _broadcast(context, builder, args[1], other, vector)
        return emit(builder, vector.element, args[0], b)

    extending.type_callable(function)(lambda context: result_type)
    extending.lower_builtin(function, VectorType, VectorType)(lower)
    extending.lower_builtin(function, VectorType, types.Number)(lower)


def _arithmetic(name: str) -> Callable[..., Any]:
    def emit(builder: Any, element: Any, a: Any, b: Any) -> Any:
        return getattr(builder, "f" + name if isinstance(element, types.Float) else name)(a, b)

    return emit


def _shift_right(builder: Any, element: Any, a: Any, b: Any) -> Any:
    return builder.ashr(a, b) if element.signed else builder.lshr(a, b)


def _comparison(symbol: str) -> Callable[..., Any]:
    def emit(builder: Any, element: Any, a: Any, b: Any) -> Any:
        return (builder.icmp_signed if element.signed else builder.icmp_unsigned)(symbol, a, b)

    return emit


def _extreme(symbol: str) -> Callable[..., Any]:
    def emit(builder: Any, element: Any, a: Any, b: Any) -> Any:
        return builder.select(_comparison(symbol)(builder, element, a, b), a, b)

    return emit


def minimum(a: Vector, b: Vector) -> Vector:
    """The lesser integer in each lane."""


def maximum(a: Vector, b: Vector) -> Vector:
    """The greater integer in each lane."""


for _name in ("add", "sub", "mul", "and_", "or_", "xor"):
    _define(getattr(operator, _name), _arithmetic(_name))
for _name, _symbol in (("eq", "=="), ("ne", "!="), ("lt", "<"), ("gt", ">")):
    _define(getattr(operator, _name), _comparison(_symbol), compares=True)
_define(operator.lshift, _arithmetic("shl"))
_define(operator.rshift, _shift_right)
_define(minimum, _extreme("<"))
_define(maximum, _extreme(">"))


def smallest(*values: int) -> int:
    """`min` of two to four integers. numba compiles its own anew for each kind of call."""
    return min(values)


def largest(*values: int) -> int:
    """`max`, likewise."""
    return max(values)


def _define_fold(function: Any, symbol: str) -> None:
    def result_type(a: Any, b: Any, c: Any = None, d: Any = None) -> Any:
        return types.int64

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        pairs = zip(args, signature.args, strict=True)
        values = [context.cast(builder, value, kind, types.int64) for value, kind in pairs]
        return functools.reduce(functools.partial(_extreme(symbol), builder, types.int64), values)

    extending.type_callable(function)(lambda context: result_type)
    extending.lower_builtin(function, types.VarArg(types.Integer))(lower)


_define_fold(smallest, "<")
_define_fold(largest, ">")


@intrinsic
def splat(typing: Any, kind: Any, value: Any) -> Any:
    """A vector of type `kind` with `value` in every lane."""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _broadcast(context, builder, args[1], value, kind.instance_type)

    return kind.instance_type(kind, value), lower


@intrinsic
def join(typing: Any, kind: Any, low: Any, high: Any) -> Any:
    """The vector of 128 bits whose halves are two integers. The first lanes are in `low`."""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        halves = ir.VectorType(ir.IntType(64), 2)(ir.Undefined)
        for index, half in enumerate(args[1:]):
            halves = builder.insert_element(halves, half, _INDEX(index))
        return builder.bitcast(halves, context.get_value_type(kind.instance_type))

    return kind.instance_type(kind, types.int64, types.int64), lower


@intrinsic
def convert(typing: Any, kind: Any, vector: Any) -> Any:
    """Convert each lane. Integers wrap or extend, and floats truncate to integers."""
    old, new = vector.element, kind.instance_type.element
    if isinstance(old, types.Float):
        name = "fptosi"
    elif isinstance(new, types.Float):
        name = "sitofp"
    elif new.bitwidth < old.bitwidth:
        name = "trunc"
    else:
        name = "sext" if old.signed else "zext"

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return getattr(builder, name)(args[1], context.get_value_type(kind.instance_type))

    return kind.instance_type(kind, vector), lower


@intrinsic
def total(typing: Any, vector: Any) -> Any:
    """The sum of a vector of integers, wrapped to its element type."""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        kind = args[0].type
        name = f"llvm.vector.reduce.add.v{kind.count}{kind.element}"
        add = builder.module.declare_intrinsic(name, (), ir.FunctionType(kind.element, [kind]))
        return builder.call(add, args)

    return vector.element(vector), lower


@intrinsic
def where(typing: Any, condition: Any, a: Any, b: Any) -> Any:
    """`a` where the condition holds and `b` elsewhere. Also selects scalars, without a branch."""
    if not isinstance(a, VectorType):
        a = b = typing.unify_types(*map(types.unliteral, (a, b)))
    return a(condition, a, b), lambda c, builder, s, args: builder.select(*args)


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
def opaque(typing: Any, value: Any) -> Any:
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
