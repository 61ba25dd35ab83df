"""Where compiled kernels are kept.

numba notices edits only in a kernel's own file, so it would keep running the old copy of anything
compiled in from another. Each package's folder is therefore named after a hash of its sources and
of the packages that it imports.
"""

import contextlib
import functools
import hashlib
import re
from pathlib import Path
from typing import Any

import numba
import platformdirs
from numba.core.caching import FunctionCache
from numba.core.runtime.nrt import rtsys

_ROOT = Path(__file__).parent.parent
_IMPORTED_PACKAGE = re.compile(rb"^from psxr(?:\.| import )(\w+)", re.MULTILINE)
_CONFIG: Any = numba.config  # Its settings are made at run time, out of mypy's sight.


class _QuickCache(FunctionCache):
    def load_overload(self, signature: Any, context: Any) -> Any:
        """As numba's, but without the tenth of a second that it takes to ready its compiler."""
        rtsys.initialize(context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(signature, context)


@functools.cache
def source_digest(package: str) -> str:
    """A hash of a package's code, and of all that it imports from psxr."""
    sources = b"".join(path.read_bytes() for path in sorted((_ROOT / package).rglob("*.py")))
    imported = {name.decode() for name in _IMPORTED_PACKAGE.findall(sources)} - {package}
    below = "".join(source_digest(name) for name in sorted(imported))
    return hashlib.sha256(sources + below.encode()).hexdigest()[:16]


def with_disk_cache(dispatcher: Any) -> Any:
    """Turn on a kernel's cache, under NUMBA_CACHE_DIR or else the user's cache folder."""
    top, _, rest = dispatcher.py_func.__module__.partition(".")
    if top != "psxr":
        return dispatcher  # A kernel from a test or a benchmark: its sources are not hashed.
    package = rest.partition(".")[0]
    checked = "-checked" if _CONFIG.BOUNDSCHECK else ""
    users_choice = _CONFIG.CACHE_DIR
    base = Path(users_choice or platformdirs.user_cache_dir("psxr"))
    _CONFIG.CACHE_DIR = str(base / f"{package}-{source_digest(package)}{checked}")
    try:
        with contextlib.suppress(RuntimeError):  # Nowhere to write: compile on every run.
            dispatcher._cache = _QuickCache(dispatcher.py_func)
    finally:
        _CONFIG.CACHE_DIR = users_choice
    return dispatcher
