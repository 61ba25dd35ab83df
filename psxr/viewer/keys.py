"""The list of keys that the viewer shows, and the gamepad's buttons."""

HELP = (
    ("Drag, arrows", "orbit, or look around"),
    ("Right drag, Q E", "move sideways, down and up"),
    ("Wheel, W S, A D", "zoom and orbit, or fly (Shift hurries)"),
    ("1 2 3, M", "FIXED, FOLLOW, FREE_LOOK; the next mode"),
    ("C, 0", "the scene's next camera; its own choice"),
    ("Space", "play or pause"),
    ("Comma, period", "step a frame"),
    ("[ ], Home", "scrub (or drag the timeline); rewind"),
    ("N, B", "the next clip; the one before"),
    ("F, G", "fog; dither"),
    ("U, Z", "warp; depth buffer"),
    ("V", "the next debug view"),
    ("P", "save a screenshot"),
    ("T", "print the camera as TOML"),
    ("R", "reload"),
    ("Tab, H", "the figures; this list"),
    ("Esc", "quit"),
)

PAD_KEYS = {
    "pad_a": "space",
    "pad_b": "0",
    "pad_x": "n",
    "pad_y": "m",
    "pad_up": "c",
    "pad_down": "v",
    "pad_back": "p",
    "pad_start": "h",
}
