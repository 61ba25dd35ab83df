"""Textures expanded in advance to 16 bits a texel, and the console's CLUT cache.

Each pair of page and palette keeps the region that primitives have used, until VRAM under it is
written. A region is a box of 8x8-texel cells: bits 0 to 31 are its columns, 32 to 63 its rows.

A texture inside the drawing area is expanded afresh for each command, after everything before it
is drawn. So a command that samples its own target reads all its texels before it writes a pixel.
"""

from typing import NamedTuple

from psxr.gpu import state
from psxr.gpu.packets import VRAM_WIDTH
from psxr.gpu.state import ROW_SHIFT, Chip, Texture
from psxr.jit import inline, subroutine
from psxr.jit.pointers import advance, pointer
from psxr.jit.scalars import bit_length, lowest_bit
from psxr.jit.simd import largest, smallest, where

PAGE_BITS = 0x99F  # Of DRAW_MODE: the page's position and its depth.
NOT_READY = -1

_COLUMNS = (1 << 32) - 1
_CELL = 8
_HELD = 1 << 16  # In a key, in place of a palette's address.
_PAGE_SHIFT = 17
_IN_USE = 1 << 30


class Box(NamedTuple):
    """A rectangle of VRAM or of a page. In VRAM it wraps round the edges."""

    x: int
    y: int
    width: int
    height: int


@inline
def cell(uv: int) -> int:
    """The region of the texel u | v << 8. Joined with `|`, cells mean the box around them."""
    return 1 << (uv >> 3 & 31) | 1 << 32 << (uv >> 11 & 31)


@inline
def texel_box(region: int) -> Box:
    columns, rows = region & _COLUMNS, region >> 32 & _COLUMNS
    left, top = lowest_bit(columns), lowest_bit(rows)
    width, height = bit_length(columns) - left, bit_length(rows) - top
    return Box(left * _CELL, top * _CELL, width * _CELL, height * _CELL)


@inline
def _filled(region: int) -> int:
    columns, rows = region & _COLUMNS, region >> 32 & _COLUMNS
    columns = (1 << bit_length(columns)) - (columns & -columns)
    rows = (1 << bit_length(rows)) - (rows & -rows)
    return int(columns | rows << 32)


@inline
def has_holes(holes: int, region: int) -> bool:
    """Whether a region may hold a transparent texel, given the region around them all."""
    if holes == 0:
        return False
    shared = _filled(region) & holes
    return (shared & _COLUMNS != 0) & (shared >> 32 != 0)


@inline
def repeating_part(chip: Chip) -> int:
    """All the columns of a region if the texture window repeats across, and likewise its rows."""
    mask = chip.registers.window_mask
    return int(where(mask & 255 != 0, _COLUMNS, 0) | where(mask >> 8 != 0, ~_COLUMNS, 0))


@inline
def through_window(chip: Chip, region: int) -> int:
    """The region that is read when a primitive's coordinates lie in `region`."""
    mask, bits = chip.registers.window_mask, chip.registers.window_bits
    if mask == 0:
        return region
    repeating = repeating_part(chip)
    return region & ~repeating | (cell(bits) | cell(bits | ~mask)) & repeating


@inline
def drawing_area(chip: Chip) -> Box:
    area = chip.registers
    return Box(area.left, area.top, area.right + 1 - area.left, area.bottom + 1 - area.top)


@inline
def _overlap(chip: Chip, a: Box, b: Box) -> bool:
    dx, dy = b.x - a.x, b.y - a.y
    across = (dx & VRAM_WIDTH - 1 < a.width) | (-dx & VRAM_WIDTH - 1 < b.width)
    down: bool = (dy & chip.y_mask < a.height) | (-dy & chip.y_mask < b.height)
    return across & down & (smallest(a.width, a.height, b.width, b.height) > 0)


@inline
def _page(chip: Chip, key: int) -> tuple[int, int, int]:
    """A texture's page: x, y, and log2 of the texels in a pixel of VRAM."""
    page = key >> _PAGE_SHIFT
    y = (page << 4 & 256 | page >> 2 & 512) & chip.y_mask
    return (page & 15) * 64, y, largest(2 - (page >> 7 & 3), 0)


@inline
def _source(chip: Chip, key: int, region: int) -> Box:
    """Where a region's texels are in VRAM."""
    x, y, packing = _page(chip, key)
    box = texel_box(region)
    return Box(x + (box.x >> packing), y + box.y, box.width >> packing, box.height)


@inline
def _palette_box(chip: Chip, palette: int, length: int) -> Box:
    return Box((palette & 63) * 16, palette >> 6 & chip.y_mask, length, smallest(length, 1))


@inline
def _palette_length(key: int) -> int:
    depth = key >> _PAGE_SHIFT + 7 & 3
    return 16 << 4 * depth if depth < 2 else 0


@inline
def _palette_entry(chip: Chip, index: int) -> int:
    box = _palette_box(chip, chip.registers.palette, chip.registers.palette_length)
    entry: int = pointer(chip.vram)[box.y << ROW_SHIFT | box.x + index & VRAM_WIDTH - 1]
    return entry


@subroutine
def before_write(chip: Chip, target: Box) -> None:
    """Forget what was expanded from VRAM that is about to change. The batch must be empty."""
    registers = chip.registers
    palette = _palette_box(chip, registers.palette, registers.palette_length)
    holding = not registers.palette_held and _overlap(chip, palette, target)
    if holding:  # The console goes on using the entries that it has loaded.
        for index in range(registers.palette_length):
            pointer(chip.held_palette)[index] = _palette_entry(chip, index)
        registers.palette_held = True
    for used in range(chip.texture_count):
        texture = pointer(chip.textures)[pointer(chip.used_slots)[used]]
        key = texture.key
        if key & _HELD:
            stale = holding
        else:
            stale = _overlap(chip, _palette_box(chip, key & 0xFFFF, _palette_length(key)), target)
        if stale or _overlap(chip, _source(chip, key, texture.expanded), target):
            texture.expanded = 0


@inline
def _is_full(chip: Chip) -> bool:
    return bool(
        chip.texel_count >= state.CACHED_TEXELS or chip.texture_count >= state.CACHED_TEXTURES
    )


@inline
def make_room(chip: Chip) -> None:
    """Start again if the cache is full. The batch must be empty."""
    if _is_full(chip):
        for used in range(chip.texture_count):
            pointer(chip.textures)[pointer(chip.used_slots)[used]].key = 0
        chip.texture_count = chip.texel_count = 0


@inline
def _expand_cell(chip: Chip, texture: Texture, left: int, top: int) -> bool:
    """Decode the cell whose first texel is (left, top). Return whether it has a hole."""
    x, y, packing = _page(chip, texture.key)
    bits = 16 >> packing
    vram, held = pointer(chip.vram), texture.key & _HELD
    holes = False
    for v in range(top, top + _CELL):
        start = (v & texture.height - 1) * texture.width + (left & texture.width - 1)
        out = advance(pointer(chip.texels), texture.first_texel + start)
        for u in range(left, left + _CELL):
            texel = vram[y + v << ROW_SHIFT | x + (u >> packing) & VRAM_WIDTH - 1]
            if packing:
                index = texel >> (u * bits & 15) & (1 << bits) - 1
                texel = pointer(chip.held_palette)[index] if held else _palette_entry(chip, index)
            out[u - left] = texel
            holes |= texel == 0
    return holes


@inline
def _grow(chip: Chip, texture: Texture, region: int) -> None:
    """Expand what `region` adds. Texels that queued primitives use stay where they are."""
    box = texel_box(region)
    if box.width > texture.width or box.height > texture.height:
        texture.width = largest(texture.width, 1 << bit_length(box.width - 1))
        texture.height = largest(texture.height, 1 << bit_length(box.height - 1))
        texture.first_texel, texture.expanded = chip.texel_count, 0
        chip.texel_count += texture.width * texture.height
    if texture.expanded == 0:
        texture.holes = 0
    for v in range(box.y, box.y + box.height, _CELL):
        for u in range(box.x, box.x + box.width, _CELL):
            here = cell(u | v << 8)
            if here & ~texture.expanded and _expand_cell(chip, texture, u, v):
                texture.holes |= here
    texture.expanded = region


@subroutine
def _prepare(chip: Chip, slot: int, key: int, region: int) -> bool:
    """Make `region` ready in a slot. Return False if the batch has to be drawn first."""
    area, texture = drawing_area(chip), pointer(chip.textures)[slot]
    palette = _palette_box(chip, key & 0xFFFF, _palette_length(key))
    if not key & _HELD and _overlap(chip, palette, area):
        return False  # Starting the next batch will hold the palette.
    if texture.key == 0:
        texture.key = key
        texture.expanded = texture.width = texture.height = 0
        pointer(chip.used_slots)[chip.texture_count] = slot
        chip.texture_count += 1
    whole = _filled(region | texture.expanded)
    drawn_over = _overlap(chip, _source(chip, key, whole), area)
    if drawn_over:
        if chip.queued:
            return False
        whole, texture.expanded = _filled(region), 0
    _grow(chip, texture, whole)
    if drawn_over:
        texture.expanded = 0  # These texels serve one command, in a batch of its own.
    if drawn_over or _is_full(chip):
        chip.registers.accepting = False
    return True


@inline
def find(chip: Chip, page: int, palette: int, region: int) -> int:
    """The slot with `region` of a page, or NOT_READY if the batch must be drawn first."""
    registers = chip.registers
    key = _IN_USE | (page & PAGE_BITS) << _PAGE_SHIFT
    length = _palette_length(key)
    if length:
        palette &= chip.y_mask << 6 | 63
        loads = (palette != registers.palette) | (length > registers.palette_length)
        registers.palette = palette
        registers.palette_length = where(loads, length, registers.palette_length)
        if registers.palette_held:
            registers.palette_held = not loads
            palette = palette if loads else _HELD
        key |= palette
    textures = pointer(chip.textures)
    slot: int = key * 0x9E3779B1 >> 24 & state.TEXTURE_SLOTS - 1
    while textures[slot].key != key and textures[slot].key != 0:
        slot = slot + 1 & state.TEXTURE_SLOTS - 1
    if textures[slot].key == key and not region & ~textures[slot].expanded:
        return slot
    return slot if _prepare(chip, slot, key, region) else NOT_READY
