"""One module a command, each holding a click command of its own name."""
