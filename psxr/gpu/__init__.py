"""The drawing chip: GP0 commands in, pixels in VRAM out.

`commands` decodes words from a stream or from `chains`, and `primitives` queues what they draw,
with texels from `textures`. `batch` then draws the queue: `spans` and `depth` find the visible
pixels, with `tiles` for small triangles, and `shading` colours them from `planes`.
"""

from psxr.gpu.device import Gpu, table_words

__all__ = ["Gpu", "table_words"]
