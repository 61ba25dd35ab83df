"""Colour the visible spans, eight pixels at a time."""

from psxr.gpu import planes, state
from psxr.gpu.painting import COVERS, Block, paint
from psxr.gpu.spans import address_of, first_block
from psxr.gpu.state import ENTRY, FOGGED, MIXES, TEXTURED, Chip
from psxr.jit import inline, subroutine
from psxr.jit.pointers import advance, pointer, prefetch
from psxr.jit.simd import I16, smallest, splat, where

_AVERAGES_TEXTURE = TEXTURED | MIXES | state.BLENDED
_FLAT = COVERS << 1  # In a style: each primitive has one colour.
AHEAD = 16  # Primitives between asking memory for one and using it.


@inline
def list_visible(chip: Chip, entry: int, half: int, start: int, end: int) -> int:
    """Fill in an entry of `chip.visible`. Return its length, or 0 if it has no spans."""
    visible = pointer(chip.visible)
    visible[entry], visible[entry + 1], visible[entry + 2] = half, start, end
    return ENTRY * (end > start)


@inline
def _set_up_group(chip: Chip, style: int, entry: int, last: int) -> tuple[int, bool]:
    """Fill `chip.planes` while entries have one style. Return the next, and whether all are flat.

    In a short loop of their own the divisions overlap, and shading never waits for one.
    """
    visible, primitives = pointer(chip.visible), pointer(chip.primitives)
    own, last = pointer(chip.planes), smallest(last, entry + ENTRY * state.GROUP)
    changes = 0
    while entry < last and primitives[visible[entry] >> 1].style & state.SHADING == style:
        prefetch(primitives, visible[entry + ENTRY * AHEAD] >> 1)
        primitive, half = primitives[visible[entry] >> 1], visible[entry] & 1
        planes.set_planes(own[0], primitive, half)
        changes |= planes.color_changes(primitive, half)
        entry, own = entry + ENTRY, advance(own, 1)
    return entry, changes == 0


@inline
def _shade_group(style: int, chip: Chip, entry: int, last: int) -> None:
    """Each block is painted one turn after its texels are asked for, which hides the wait."""
    visible, spans, own = pointer(chip.visible), pointer(chip.spans), pointer(chip.planes)
    zero = splat(I16, 0)
    block = Block(0, 0, zero, (zero, zero, zero), (zero, zero, zero))
    while entry < last:
        primitive = pointer(chip.primitives)[visible[entry] >> 1]
        sampler = planes.sampler_of(chip, primitive, own[0])
        color = planes.gradient_of(own[0], planes.COLOR, style & _FLAT != 0)
        fog = planes.gradient_of(own[0], planes.FOG, False)
        span, end = visible[entry + 1], visible[entry + 2]
        remaining = spans[span].mask
        while True:
            skip, mask, remaining = first_block(remaining)
            address, is_spent = address_of(spans[span].place, skip), remaining == 0
            # One loop steps through all the spans, with no branch to mispredict.
            span, remaining = span + is_spent, where(is_spent, spans[span + 1].mask, remaining)
            texels = planes.sample(sampler, address) if style & TEXTURED else zero
            paint(style, chip, block)
            colors, fogs = planes.colors(color, address), planes.colors(fog, address)
            block = Block(address, mask, texels, colors, fogs)
            if span == end:
                break
        entry, own = entry + ENTRY, advance(own, 1)
    paint(style, chip, block)


@subroutine
def shade(chip: Chip, entry: int, last: int) -> None:
    """Draw `chip.visible[entry:last]` in order."""
    while entry < last:
        style = pointer(chip.primitives)[pointer(chip.visible)[entry] >> 1].style & state.SHADING
        first, (entry, flat) = entry, _set_up_group(chip, style, entry, last)
        style |= COVERS * (chip.tracks_coverage != 0)
        dithered, kind = style & state.DITHERED, style & ~state.DITHERED
        # LLVM makes a loop for each call, leaving out what the known bits of its style rule out.
        if kind == 0 and flat:
            _shade_group(dithered | _FLAT, chip, first, entry)
        elif kind == TEXTURED and flat:
            _shade_group(dithered | TEXTURED | _FLAT, chip, first, entry)
        elif kind == 0:
            _shade_group(dithered, chip, first, entry)
        elif kind == TEXTURED:
            _shade_group(dithered | TEXTURED, chip, first, entry)
        elif kind == _AVERAGES_TEXTURE:
            _shade_group(dithered | _AVERAGES_TEXTURE, chip, first, entry)
        elif style & FOGGED:
            _shade_group(dithered | style & COVERS | TEXTURED | FOGGED, chip, first, entry)
        elif style & TEXTURED:
            _shade_group(style & ~FOGGED | TEXTURED | MIXES, chip, first, entry)
        else:
            _shade_group(style & ~(FOGGED | TEXTURED) | MIXES, chip, first, entry)
