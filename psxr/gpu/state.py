"""Everything that the GPU remembers, as one record, so that kernels pass a single address."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from psxr.gpu.packets import VRAM_WIDTH

# Records, whose fields mypy cannot see.
Candidate: TypeAlias = Any
Chip: TypeAlias = Any
Planes: TypeAlias = Any
Primitive: TypeAlias = Any
Texture: TypeAlias = Any

LANES = 8  # Pixels are handled in blocks of this many, side by side.
ROW_SHIFT = 10  # A pixel's address is y << ROW_SHIFT | x.
MAX_VRAM_HEIGHT = 1024
_PIXELS = MAX_VRAM_HEIGHT * VRAM_WIDTH + LANES  # The last block may overhang.
_MARK_BYTES = _PIXELS // 8 + VRAM_WIDTH + 63  # So may a tile. It is a whole number of lines.

# A batch is drawn once it reaches one of these sizes, but there is room to finish the open face.
BATCH_PRIMITIVES = 1 << 17
CACHED_TEXELS = 1 << 24
CACHED_TEXTURES = 1 << 11
MAX_PASSES = 8
_PRIMITIVES = BATCH_PRIMITIVES + MAX_PASSES + 1
_TEXELS = CACHED_TEXELS + (MAX_PASSES + 1) * 256 * 256

TEXTURE_SLOTS = 2 * CACHED_TEXTURES
DEPTH_PITCH = VRAM_WIDTH + 16  # Rows a power of two apart would fight over the CPU's cache.
SCOUTS = 16
GROUP = 32  # The most primitives that are set up together.
ENTRY = 3  # The numbers in `chip.visible` for one half of a primitive.
STRETCH = 8  # Faces between two updates of what is covered, with a depth buffer.
CACHE_LINE = 64
SPANS = 1 << 19

# A primitive's style. These bits choose a shading loop:
TEXTURED = 1 << 0
MIXES = 1 << 1  # Blends or uses the mask bit.
FOGGED = 1 << 2  # A textured polygon added to a plain one, both drawn at once.
# These stay the same while that loop runs:
DITHERED = 1 << 3
BLENDED = 1 << 4
BLEND_SHIFT = 5  # Two bits, where DRAW_MODE has them.
MASK_SHIFT = 7  # The two bits of MASK_MODE.
SETS_MASK, TESTS_MASK = 1 << MASK_SHIFT, 2 << MASK_SHIFT
SHADING = (1 << 9) - 1
# These tell its shape, a triangle unless they say otherwise, and its part in visibility:
HAS_HOLES = 1 << 9
RECTANGLE = 1 << 10
LINE = 1 << 11
FLIPS = 3 << 12  # Where DRAW_MODE has them.
QUAD = 1 << 14  # Two halves: the first three corners, and the last three.
LATER_PASS = 1 << 15
HAS_NEXT_PASS = 1 << 16
UNTESTED = 1 << 17

# How the visible pixels of a batch are found.
BY_ORDER, SOLID_BY_DEPTH, BLENDED_BY_DEPTH = range(3)

# Texel (u, v) is (u & u_mask) + (v & v_mask) * width after the first.
TEXELS = np.dtype([("first", "i4"), ("uv_mask", "u2"), ("width_log2", "i2")])

PRIMITIVE = np.dtype(
    [
        # A triangle repeats its last. A line has two. A rectangle lies between the middle two.
        ("corners", "i4", 4),
        ("attributes", "i8", 4),  # For each corner the bytes r, g, b, u, v, fog r, fog g, fog b.
        ("texels", TEXELS),
        ("style", "i4"),
        ("tile_corners", "u1", 4),  # Each is 8 * y + x in its tile, or 255.
    ],
    align=True,
)

SPAN = np.dtype([("mask", "i8"), ("place", "i8")])

# A lane for each attribute: its value at the anchor, which is a corner, and its two steps.
PLANES = np.dtype([("start", "i4", 8), ("across", "i4", 8), ("down", "i4", 8), ("anchor", "i8")])

# A face that waits for the depth test.
CANDIDATE = np.dtype(
    [
        ("index", "i4"),
        ("passes", "i4"),
        ("middle", "i4"),  # Its spans start where the last candidate's end, with its second half.
        ("end", "i4"),
        ("least", "i4"),  # No pixel of it has less nearness.
    ]
)

TEXTURE = np.dtype(
    [
        ("key", "i8"),  # The page and the palette, or 0 in a free slot.
        ("expanded", "i8"),  # The region that is ready to use.
        ("holes", "i8"),  # The region around its transparent texels.
        ("first_texel", "i4"),
        ("width", "i2"),  # Of its storage, which texel coordinates wrap around: powers of two.
        ("height", "i2"),
    ],
    align=True,
)

# The texture in use, which the next polygon is likely to share.
BOUND = np.dtype(
    [
        ("opcode", "i8"),  # Of the polygons that can share it, or 0 once out of date.
        ("lowest_uvs", "i4", 4),  # The least that each byte of their UV words can be,
        ("uv_ranges", "i4", 4),  # and how much more.
        ("expanded", "i8"),
        ("holes", "i8"),
        ("style", "i8"),
        ("texels", TEXELS),
    ]
)

# All zero after a reset.
REGISTERS = np.dtype(
    [
        (name, "i8")
        for name in (
            "draw_mode",
            "mask_mode",
            "offset",  # Packed, ready to add to a corner.
            "left",  # The drawing area, with all four edges inside it.
            "top",
            "right",
            "bottom",
            "window_mask",  # The bits of u | v << 8 that the texture window replaces,
            "window_bits",  # and what it puts there.
            "palette",  # The CLUT cache: its address in a packet's form,
            "palette_length",  # how many entries it has,
            "palette_held",  # and whether they are in `held_palette` because VRAM may differ.
            "accepting",  # Whether the batch is ready for another face in this drawing area.
        )
    ]
)

CHIP = np.dtype(
    [
        ("registers", REGISTERS),
        ("saved_registers", REGISTERS),  # As they were before a table that is walked twice.
        ("bound", BOUND),
        ("y_mask", "i8"),  # VRAM's height less one.
        ("tracks_coverage", "i8"),
        ("visibility", "i8"),
        ("queued", "i8"),  # Primitives in the batch.
        ("passes_left", "i8"),  # How many more the last face has room for.
        ("segments_done", "i8"),  # Of a polyline that spans batches.
        ("blended_waiting", "i8"),  # Whether any face was left until the solid ones are drawn.
        ("tests_all", "i8"),  # The marks do not tell of every face, so each pixel needs its depth.
        ("packed_area", "i4", 2),  # The batch's drawing area, as a corner and a step.
        ("texture_count", "i8"),
        ("texel_count", "i8"),
        ("scouts", "u4", SCOUTS),  # Links in the chains that are being read ahead,
        ("scouted_bucket", "i8"),  # and the lowest bucket that they have reached.
        ("scouted_words", "i8"),  # All that they read, mixed, so that LLVM keeps the reads.
        ("planes", PLANES, GROUP),
        ("held_palette", "i2", 256),
        ("row", "i2", VRAM_WIDTH),  # Pixels on their way through a transfer.
        ("used_slots", "i2", TEXTURE_SLOTS),
        ("textures", TEXTURE, TEXTURE_SLOTS),
        ("covered", "u1", _MARK_BYTES),
        ("touched", "u1", _MARK_BYTES),
        ("contested", "u1", _MARK_BYTES),
        ("primitives", PRIMITIVE, _PRIMITIVES),
        ("vram", "i2", _PIXELS),
        ("nearness", "i4", 4 * _PRIMITIVES),  # Of each primitive's corners.
        ("horizons", "i4", _PRIMITIVES // STRETCH),
        ("candidates", CANDIDATE, _PRIMITIVES),
        # Twice a primitive's index plus which half it is, and then the limits of its spans.
        ("visible", "i4", ENTRY * (2 * _PRIMITIVES + GROUP)),
        ("spans", SPAN, SPANS),
        ("texels", "i2", _TEXELS),
        ("depth", "i4", MAX_VRAM_HEIGHT * DEPTH_PITCH),
        ("coverage", "u1", _PIXELS),
    ],
    align=True,
)


def new_chip() -> NDArray[np.void]:
    """An array of one zeroed CHIP, placed so that each primitive fills one cache line."""
    memory = np.zeros(CHIP.itemsize + CACHE_LINE, np.uint8)
    start = -memory[: CHIP.itemsize].view(CHIP)["primitives"].ctypes.data % CACHE_LINE
    return memory[start : start + CHIP.itemsize].view(CHIP)
