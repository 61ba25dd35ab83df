"""Reading a model's file, and finding the files that it names."""

import contextlib
import unicodedata
from pathlib import Path

from psxr.assets.limits import MAX_FILE_BYTES, MAX_TEXELS, check_limit
from psxr.assets.messages import some_of
from psxr.assets.texture import Texture
from psxr.errors import Error

_IMAGE_SUFFIXES = {".png", ".jpg", ".jpeg", ".webp", ".bmp", ".tga", ".gif", ".tim"}
_TEXTURE_FOLDERS: tuple[list[str], ...] = ([], ["textures"], ["..", "textures"])
_DEEPEST_PATH = 16
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252", "latin_1"]


def decode_text(data: bytes) -> str:
    """Turn a text file's bytes into text."""
    from charset_normalizer import from_bytes

    text = from_bytes(data, cp_isolation=_ENCODINGS, threshold=100).best()
    return str(text)


def _folded(name: str) -> str:
    """What is left of a name when systems that disagree on case and accents have passed it on."""
    name = name.encode(errors="surrogateescape").decode(errors="replace")  # In an ASCII locale.
    return unicodedata.normalize("NFC", name).casefold()


class Files:
    """The files of one model: which were read, and which could not be."""

    def __init__(self, model: Path) -> None:
        self.model = model
        self.opened: dict[Path, None] = {}
        self.warnings: list[str] = []
        self._listings: dict[Path, dict[str, Path]] = {}
        self._textures: dict[Path | bytes, Texture] = {}
        self._texels = 0
        self._missing_textures: dict[str, None] = {}

    def read(self, path: Path) -> bytes:
        """Read a whole file."""
        try:
            if path.exists() and not path.is_file():
                raise Error("is not a file")
            check_limit(path.stat().st_size, MAX_FILE_BYTES, "bytes")
            self.opened[path] = None
            return path.read_bytes()
        except OSError as error:
            raise Error(f"cannot be read: {error.strerror}") from None

    def find(self, reference: str, folder: Path | None = None) -> Path | None:
        """Find a file as written, or else by ever less of its path, near the model.

        The search only walks local folders, so a URL or a network path is never opened.
        """
        reference = reference.strip().strip("\"'").replace("\\", "/")
        parts = [part for part in reference.split("/") if part not in ("", ".")][-_DEEPEST_PATH:]
        folders = dict.fromkeys([folder or self.model.parent, self.model.parent])
        routes = [(start, parts[skip:]) for skip in range(len(parts)) for start in folders]
        routes += [(self.model.parent, way + parts[-1:]) for way in _TEXTURE_FOLDERS]
        if Path(reference).is_absolute() and not reference.startswith("//"):
            routes.insert(0, (Path(Path(reference).anchor), list(Path(reference).parts[1:])))
        return next(filter(None, (self._follow(*route) for route in routes)), None)

    def texture(self, source: Path | bytes | None, name: str) -> Texture | None:
        """Decode an image, once however often it is used. None stands for one not found."""
        from psxr.assets.textures import read_texture

        if source is None:
            self._missing_textures[name] = None
            return None
        if isinstance(source, Path):
            source = source.resolve()
            self.opened[source] = None
        if source not in self._textures:
            self._textures[source] = read_texture(source, name)
            self._texels += self._textures[source].rgba[..., 0].size
            check_limit(self._texels, MAX_TEXELS, "pixels of images")
        return self._textures[source]

    def warn_of_missing_textures(self) -> None:
        """Sum up in one line the images that were not found."""
        if names := [*self._missing_textures]:
            count = f"{len(names)} textures were" if len(names) > 1 else "1 texture was"
            self.warnings.append(
                f"{count} not found, so plain colors stand in: {some_of(names, 3)}"
            )

    def likely_texture(self) -> Path | None:
        """An image beside a model that could wear one but names none."""
        nearby = self._listing(self.model.parent).values()
        images = [path for path in nearby if path.suffix.lower() in _IMAGE_SUFFIXES]
        stem = _folded(self.model.stem)
        namesakes = [path for path in images if _folded(path.stem).startswith(stem)]
        if self._missing_textures or not (namesakes or len(images) == 1):
            return None
        return (namesakes or images)[0]

    def _follow(self, path: Path, parts: list[str]) -> Path | None:
        with contextlib.suppress(OSError, ValueError):  # Not a name that this system can hold.
            for part in parts:
                exact = path / part
                found = exact if exact.exists() else self._listing(path).get(_folded(part))
                if found is None:
                    return None
                path = found
            return path if path.is_file() else None
        return None

    def _listing(self, folder: Path) -> dict[str, Path]:
        if folder not in self._listings:
            self._listings[folder] = {}
            with contextlib.suppress(OSError):
                self._listings[folder] = {_folded(p.name): p for p in sorted(folder.iterdir())}
        return self._listings[folder]
