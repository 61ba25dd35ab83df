"""Image files to textures."""

import contextlib
import io
import threading
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, UnidentifiedImageError

from psxr.assets.texture import Texture
from psxr.assets.textures import words
from psxr.assets.textures.tim import MAGIC, parse_tim
from psxr.errors import Error

MAX_SIDE = 16_384

NEARLY_CLEAR = 32  # In a blended texture, alpha below this is a hole.
_NEARLY_SOLID = 224
_CUTOUT_SAMPLES = 256  # Rows and columns enough to judge a texture by.
_DECODING = threading.Lock()


def read_texture(source: Path | bytes, name: str, palette: int = 0) -> Texture:
    """Read a TIM or any image that Pillow knows. `palette` chooses among a TIM's palettes."""
    try:
        data = source.read_bytes() if isinstance(source, Path) else source
        if data.startswith(MAGIC):
            return _read_tim(data, name, palette)
        return Texture(name, _decode(data))
    except OSError as error:
        raise Error(f"{source!s}: cannot read the image: {error.strerror}") from error
    except Error as error:
        raise Error(f"{source if isinstance(source, Path) else name}: {error}") from error


def texture_from_image(image: Image.Image | NDArray[Any]) -> Texture:
    """A copy of a Pillow image, or of an array of bytes with 1, 3 or 4 channels."""
    if isinstance(image, np.ndarray):
        if image.dtype != np.uint8 or image.ndim < 2 or image.shape[2:] not in ((), (3,), (4,)):
            wanted = "uint8 of shape (height, width), with 3 or 4 channels or none"
            raise Error(f"expected {wanted}, not {image.dtype} of shape {image.shape}")
        image = Image.fromarray(image)
    _check_size(*image.size)
    return Texture("image", _to_rgba(image))


def is_cutout(texture: Texture) -> bool:
    """Whether the alpha only draws an outline, as on leaves, so that blending would look wrong."""
    tim = texture.tim
    if tim and tim.bits <= 16:
        return not np.any(tim.colors(texture.tim_palette) > words.STP)
    height, width, _ = texture.rgba.shape
    # An odd step does not fall in with the power-of-two patterns that textures have.
    alpha = texture.rgba[:: height // _CUTOUT_SAMPLES | 1, :: width // _CUTOUT_SAMPLES | 1, 3]
    solid = np.count_nonzero(alpha >= _NEARLY_SOLID)
    partial = (alpha >= NEARLY_CLEAR) & (alpha < _NEARLY_SOLID)
    # A soft outline is thin, while glass and smoke have partly clear pixels on every side.
    around = np.pad(partial, 1, mode="edge")
    glass = partial & around[:-2, 1:-1] & around[2:, 1:-1] & around[1:-1, :-2] & around[1:-1, 2:]
    # A speck of glass in an atlas should not turn the whole model ghostly.
    return bool(16 * np.count_nonzero(glass) <= solid and np.count_nonzero(partial) <= 2 * solid)


def _read_tim(data: bytes, name: str, palette: int) -> Texture:
    tim = parse_tim(data)
    _check_size(*tim.size)
    count = max(tim.palette_count, 1)
    if not 0 <= palette < count:
        raise Error(f"there is no palette {palette}: the TIM's are numbered 0 to {count - 1}")
    return Texture(name, tim.rgba(palette), tim=tim, tim_palette=palette)


def _decode(data: bytes) -> NDArray[np.uint8]:
    try:
        with _own_limit(), Image.open(io.BytesIO(data)) as image:
            if image.format == "EPS":  # Pillow would hand it to Ghostscript to run.
                raise Error("PostScript is not read; save the image as PNG")
            _check_size(*image.size)
            return _to_rgba(image)
    except Error:
        raise
    except UnidentifiedImageError as error:
        raise Error("not an image in a known format, such as PNG, JPEG, WebP or TIM") from error
    except Image.DecompressionBombError as error:
        raise Error(f"the image is over the limit of {MAX_SIDE} pixels a side") from error
    except Exception as error:  # Each of Pillow's decoders has its own ways to fail.
        raise Error(f"the image is damaged: {error}") from error


@contextlib.contextmanager
def _own_limit() -> Iterator[None]:
    """Pillow's guard would refuse the largest images that we accept, and it is a global."""
    with _DECODING, warnings.catch_warnings(action="ignore"):
        hosts_limit = Image.MAX_IMAGE_PIXELS
        Image.MAX_IMAGE_PIXELS = MAX_SIDE * MAX_SIDE // 2  # It refuses at twice this.
        try:
            yield
        finally:
            Image.MAX_IMAGE_PIXELS = hosts_limit


def _check_size(width: int, height: int) -> None:
    if max(width, height) > MAX_SIDE:
        raise Error(f"the image is {width}x{height}, over the limit of {MAX_SIDE} pixels a side")
    if min(width, height) == 0:
        raise Error("the image has no pixels")


def _to_rgba(image: Image.Image) -> NDArray[np.uint8]:
    if image.mode != "F" and not image.mode.startswith("I"):
        return np.asarray(image.convert("RGBA"))
    # Pillow would clip deep greys at 255 instead of scaling them.
    deep = np.asarray(image)
    scaled = np.nan_to_num(deep).clip(0, 1) * 255 + 0.5 if image.mode == "F" else deep >> 8
    rgba = np.full((*deep.shape, 4), 255, np.uint8)
    rgba[..., :3] = scaled.clip(0, 255)[..., None]
    if "transparency" in image.info:
        rgba[deep == image.info["transparency"], 3] = 0
    return rgba
