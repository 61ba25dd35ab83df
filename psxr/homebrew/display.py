"""The part of VRAM that the television shows, as GP1 commands choose it."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from psxr.errors import Error
from psxr.gpu.packets import VRAM_WIDTH, command

# GP1 opcodes.
RESET, RESET_COMMAND_BUFFER = 0x00, 0x01
_DISABLE, _START, _COLUMNS, _LINES, _MODE = 0x03, 0x05, 0x06, 0x07, 0x08

# Bits of the mode. The lowest two choose a width, unless _368_WIDE does.
_480_LINES, _PAL, _24_BITS, _INTERLACED, _368_WIDE = (1 << bit for bit in range(2, 7))
_TWO_FIELDS = _480_LINES | _INTERLACED
_CLOCKS_A_PIXEL = {0: 10, 1: 8, _368_WIDE: 7, 2: 5, 3: 4}
_WIDEST = {0: 256, 1: 320, _368_WIDE: 384, 2: 512, 3: 640}

# What a television shows: a range of the video clock, and scan lines.
_MIDDLE_CLOCK = 0x260 + 1280
_NTSC_MIDDLE, _NTSC_LINES = 0x88, 240
_PAL_MIDDLE, _PAL_LINES = 0xA3, 288


@dataclass
class Display:
    """The video registers. Until a dump says otherwise, they show 320x240 from the corner."""

    enabled: bool = True
    start: tuple[int, int] = 0, 0
    clocks: tuple[int, int] = 0x200, 0x200 + 2560
    lines: tuple[int, int] = 0x10, 0x10 + 240
    mode: int = 1

    @classmethod
    def showing(cls, width: int, height: int) -> Self:
        """The plainest video mode that shows exactly this much, in the middle of the screen."""
        fields = 1 if height <= _PAL_LINES else 2
        if width % 4 or width > max(_WIDEST.values()) or height % fields:
            raise Error(
                f"the console cannot show {width}x{height}: widths are multiples of 4 up to "
                f"{max(_WIDEST.values())}, and heights over {_PAL_LINES} are even"
            )
        mode = next(bits for bits, widest in _WIDEST.items() if width <= widest)
        clocks, lines = width * _CLOCKS_A_PIXEL[mode], height // fields
        mode |= _PAL * (lines > _NTSC_LINES) | _TWO_FIELDS * (fields == 2)
        left = _MIDDLE_CLOCK - clocks // 2
        top = (_PAL_MIDDLE if mode & _PAL else _NTSC_MIDDLE) - lines // 2
        return cls(clocks=(left, left + clocks), lines=(top, top + lines), mode=mode)

    @property
    def is_pal(self) -> bool:
        return bool(self.mode & _PAL)

    @property
    def is_24_bit(self) -> bool:
        return bool(self.mode & _24_BITS)

    @property
    def has_two_fields(self) -> bool:
        return self.mode & _TWO_FIELDS == _TWO_FIELDS

    def commands(self) -> list[int]:
        """The GP1 words that set it up."""
        return [
            command(RESET, 0),
            command(_MODE, self.mode),
            command(_START, self.start[0] | self.start[1] << 10),
            command(_COLUMNS, self.clocks[0] | self.clocks[1] << 12),
            command(_LINES, self.lines[0] | self.lines[1] << 10),
            command(_DISABLE, not self.enabled),
        ]

    def execute(self, opcode: int, value: int) -> None:
        if opcode == RESET:
            vars(self).update(vars(Display(enabled=False, mode=0)))
        elif opcode == _DISABLE:
            self.enabled = not value & 1
        elif opcode == _START:
            self.start = value & 0x3FF, value >> 10 & 0x3FF
        elif opcode == _COLUMNS:
            self.clocks = value & 0xFFF, value >> 12 & 0xFFF
        elif opcode == _LINES:
            self.lines = value & 0x3FF, value >> 10 & 0x3FF
        elif opcode == _MODE:
            self.mode = value & 0xFF

    def scan(self, vram: NDArray[np.uint16]) -> NDArray[np.uint16] | NDArray[np.uint8]:
        """The picture: VRAM's words, or at 24 bits RGB bytes. It is black while nothing shows."""
        bits = self.mode & _368_WIDE or self.mode & 3
        width = (self.clocks[1] - self.clocks[0]) // _CLOCKS_A_PIXEL[bits] + 2 & ~3
        height = self.lines[1] - self.lines[0] << self.has_two_fields
        if min(width, height) <= 0:
            return np.zeros((_NTSC_LINES, _WIDEST[bits]), np.uint16)
        if not self.enabled:
            return np.zeros((height, width), np.uint16)
        (x, y), words = self.start, width * 3 // 2 if self.is_24_bit else width
        rows = vram.take(np.arange(y, y + height) % len(vram), axis=0)
        area = rows.take(np.arange(x, x + words) % VRAM_WIDTH, axis=1)
        if self.is_24_bit:
            return area.astype("<u2").view(np.uint8).reshape(height, width, 3)
        return area
