"""The drawing chip: GP0 commands in, pixels in VRAM out."""
