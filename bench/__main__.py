"""`python -m bench [NAME ...]` runs the named benchmarks, or all, and prints Markdown tables."""

import importlib
import os
import platform
import sys
from pathlib import Path

from bench.timing import Row


def _line(row: Row) -> str:
    if row.peer_ms is None:
        beside = f"{row.peer}, not installed | | " if row.peer else "| | "
    else:
        beside = f"{row.peer} | {row.peer_ms:,.4g} | {row.peer_ms / row.psxr_ms:.2f}x"
    return f"| {row.work} | {row.psxr_ms:,.4g} | {beside} |"


def main() -> None:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    sources = sorted(Path(__file__).parent.glob("[a-z]*.py"))
    names = sys.argv[1:] or [path.stem for path in sources if "\ndef measure(" in path.read_text()]
    print(f"{platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}")
    for name in names:
        print(f"\n## {name}\n\n| Work | ms | Beside | ms | Ratio |\n|---|--:|---|--:|--:|")
        for row in importlib.import_module(f"bench.{name}").measure():
            print(_line(row), flush=True)


if __name__ == "__main__":
    main()
