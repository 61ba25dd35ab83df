"""How much a model may hold. Each limit is checked before the memory is asked for."""

from psxr.errors import Error

MAX_FILE_BYTES = 2_000_000_000
MAX_TRIANGLES = 10_000_000
MAX_VERTICES = 3 * MAX_TRIANGLES
MAX_FACE_CORNERS = 10_000
MAX_PARTS = 200_000  # Nodes, and primitives counted once for each instance.
MAX_VALUES = 1_000_000_000  # Numbers decoded from one glTF file's accessors.
MAX_COORDINATE = 1e30
MAX_TEXELS = 1 << 30  # In all of one model's images.
MAX_CLIP_SECONDS = 100_000


def check_limit(count: int, limit: int, what: str) -> None:
    """Refuse more than `limit` of something."""
    if count > limit:
        raise Error(f"{count:,} {what} are more than the limit of {limit:,}")
