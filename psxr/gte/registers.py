"""How a wide result fits the GTE's registers."""

from psxr.jit import inline
from psxr.jit.simd import Number, largest, smallest

IR_MIN = -0x8000
IR_MAX = 0x7FFF


@inline
def to_mac(value: Number) -> Number:
    """Wrap to the 32 signed bits of an accumulator."""
    return ((value + 0x80000000) & 0xFFFFFFFF) - 0x80000000


@inline
def to_ir(value: Number) -> Number:
    """Pass through an accumulator, then saturate to 16 signed bits."""
    return smallest(largest(to_mac(value), IR_MIN), IR_MAX)
