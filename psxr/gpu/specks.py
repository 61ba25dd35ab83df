"""Shade opaque triangles that are too small to fill a block, by pooling their pixels."""

from psxr.gpu import planes, state
from psxr.gpu.painting import MASK_BIT, Block, dithers_q4, own_color
from psxr.gpu.spans import address_of
from psxr.gpu.state import FOGGED, LANES, TEXTURED, Chip
from psxr.jit import inline, subroutine
from psxr.jit.pointers import advance, load, pointer, store
from psxr.jit.simd import I16, I64, lowest_bit


@inline
def _pool(style: int, chip: Chip, entry: int, last: int) -> int:
    """Fill `chip.specks` with their pixels, and count them."""
    visible, spans, weights = pointer(chip.visible), pointer(chip.spans), pointer(chip.weights)
    out, count = chip.specks, 0
    while entry < last:
        primitive = pointer(chip.primitives)[visible[entry] >> 1]
        sampler = planes.sampler_of(chip, primitive, weights[0])
        color = planes.gradient_of(primitive, weights[0], planes.COLOR).plane
        fog = planes.gradient_of(primitive, weights[0], planes.FOG).plane
        span = visible[entry + 1]
        while span < visible[entry + 2]:
            mask, place, span = spans[span], spans[span + 1], span + 2
            while True:
                address, mask = address_of(place, lowest_bit(mask)), mask & mask - 1
                pointer(out.addresses)[count] = address
                pointer(out.dithers_q4)[count] = dithers_q4(style, address)[0]
                pointer(out.colors)[count] = planes.value_at(color, address)
                if style & FOGGED:
                    pointer(out.fogs)[count] = planes.value_at(fog, address)
                if style & TEXTURED:
                    texel = planes.texel_at(sampler, planes.value_at(sampler.plane, address))
                    pointer(out.texels)[count] = texel
                count += 1
                if not mask:
                    break
        entry, weights = entry + 3, advance(weights, 1)
    return count


@inline
def _shade(style: int, chip: Chip, entry: int, last: int) -> None:
    count, specks = _pool(style, chip, entry, last), chip.specks
    pixels = pointer(specks.texels)
    for i in range(0, count, LANES):
        texels = load(I16, pixels, i)
        color = planes.channels(load(I64, pointer(specks.colors), i))
        block = Block(0, 0, texels, color, planes.channels(load(I64, pointer(specks.fogs), i)))
        front = own_color(style, block, load(I16, pointer(specks.dithers_q4), i))
        store(pixels, i, front | texels & MASK_BIT if style & TEXTURED else front)
    for i in range(count):
        pointer(chip.vram)[pointer(specks.addresses)[i]] = pixels[i]


@subroutine
def shade_specks(style: int, chip: Chip, entry: int, last: int) -> None:
    """Draw `chip.visible[entry:last]`, which `chip.weights` is ready for."""
    dithered = style & state.DITHERED
    if style & FOGGED:
        _shade(dithered | TEXTURED | FOGGED, chip, entry, last)
    elif style & TEXTURED:
        _shade(dithered | TEXTURED, chip, entry, last)
    else:
        _shade(dithered, chip, entry, last)
