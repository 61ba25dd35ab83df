"""The one error that psxr raises for bad input."""


class Error(Exception):
    """psxr could not do what was asked. The message names the file, the place and the cause."""
