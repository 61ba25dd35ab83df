"""`python -m psxr`."""

from psxr.cli import main

main()
