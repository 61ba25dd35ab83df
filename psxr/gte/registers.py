"""How a wide result fits the GTE's registers."""

from psxr.fixed import clamp
from psxr.jit import inline

IR_MIN = -0x8000
IR_MAX = 0x7FFF


@inline
def to_mac(value: int) -> int:
    """Wrap to the 32 signed bits of an accumulator."""
    return ((value + 0x80000000) & 0xFFFFFFFF) - 0x80000000


@inline
def to_ir(value: int) -> int:
    """Pass through an accumulator, then saturate to 16 signed bits."""
    return clamp(to_mac(value), IR_MIN, IR_MAX)
