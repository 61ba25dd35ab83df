"""Clips to posed vertices, in fixed point."""
