import numpy as np
import pytest


@pytest.fixture
def rng():
    return np.random.default_rng(1994)


@pytest.fixture
def fetch():
    """The words that the GPU reads for a whole level, worked out from the attributes alone."""

    def read(vram, level, palette, shift=(0, 0)):
        v, u = np.mgrid[: level.height, : level.width]
        if level.window:
            mask_u, mask_v, offset_u, offset_v = (level.window >> s & 31 for s in (0, 5, 10, 15))
            u = (u + shift[0]) & 255 & ~(8 * mask_u) | 8 * (offset_u & mask_u)
            v = (v + shift[1]) & 255 & ~(8 * mask_v) | 8 * (offset_v & mask_v)
        else:
            u, v = u + level.u, v + level.v
        assert max(u.max(), v.max()) < 256
        x = (level.page & 15) * 64
        y = (level.page >> 4 & 1) * 256 + (level.page >> 11 & 1) * 512
        bits = (4, 8, 16)[level.page >> 7 & 3]
        texels = vram[y + v, x + u * bits // 16].astype(int) >> u * bits % 16 & (1 << bits) - 1
        if bits == 16:
            return texels
        return vram[palette >> 6, (palette & 63) * 16 + texels].astype(int)

    return read
