"""The texture in use, and the quick test of whether the next polygon can share it."""

from psxr.gpu import state, textures
from psxr.gpu.state import Chip
from psxr.jit import inline, subroutine
from psxr.jit.pointers import load, pointer, store
from psxr.jit.scalars import lowest_bit
from psxr.jit.shuffles import lanes, reinterpret, union
from psxr.jit.simd import I32X4, I64X2, U8X16, Vector, smallest

_UV = 0xFFFF  # The rest of the first two words holds the palette and the page.


@subroutine
def bind(chip: Chip, palette: int, region: int) -> bool:
    """Put the current page in `chip.bound`. Return False if the batch has to be drawn first."""
    bound, registers = chip.bound, chip.registers
    slot = textures.find(chip, registers.draw_mode, palette, region)
    if slot == textures.NOT_READY:
        return False
    texture = pointer(chip.textures)[slot]
    stored = texture.width - 1 | texture.height - 1 << 8
    corner = registers.window_bits & stored
    bound.texels.first = texture.first_texel + (corner & 255) + (corner >> 8) * texture.width
    bound.texels.uv_mask = stored & ~registers.window_mask
    bound.texels.width_log2 = lowest_bit(texture.width)
    bound.expanded, bound.holes = texture.expanded, texture.holes
    return True


@inline
def share(chip: Chip, opcode: int, uvs: Vector) -> None:
    """Offer what was bound for a polygon to those with the same opcode, palette and page."""
    bound = chip.bound
    box = textures.texel_box(bound.expanded | textures.repeating_part(chip))
    size = box.width - 1 | box.height - 1 << 8
    lowest = uvs & ~_UV | box.x | box.y << 8
    store(pointer(bound.lowest_uvs), 0, lowest)
    store(pointer(bound.uv_ranges), 0, lanes(I32X4, (0, 0, ~_UV, ~_UV)) | size)
    bound.opcode = opcode if bound.expanded else 0


@inline
def is_shared(chip: Chip, opcode: int, uvs: Vector) -> bool:
    """Is each byte of a polygon's UV words in the range that is on offer?"""
    bound = chip.bound
    above = reinterpret(U8X16, uvs) - load(U8X16, pointer(bound.lowest_uvs), 0)
    excess = above ^ smallest(above, load(U8X16, pointer(bound.uv_ranges), 0))
    return bool(opcode == bound.opcode and not union(reinterpret(I64X2, excess)))


@inline
def holes_style(chip: Chip, region: int) -> int:
    return state.HAS_HOLES if textures.has_holes(chip.bound.holes, region) else 0
