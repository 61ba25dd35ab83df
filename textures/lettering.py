"""Capitals of 3x5 texels for signs. Each octal digit is a row, from the top."""

import numpy as np

_GLYPHS = dict(
    zip(
        "ABCDEFGHIKLMNOPRSTUVWXYZ0123456789 ",
        """25755 65656 34443 65556 74647 74644 34553 55755 72227 55655 44447 57755 65555 75557 65644
        65655 34216 72222 55557 55552 55775 55255 55222 71247 75557 26227 71747 71317 55711 74717
        74757 71122 75757 75717 00000""".split(),  # noqa: SIM905
        strict=True,
    )
)


def lettering(canvas, text, centre_x, top, scale=1):
    """A mask of the text."""
    bits = [[int(row, 8) << 1 >> i & 1 for i in (3, 2, 1, 0)] for c in text for row in _GLYPHS[c]]
    rows = np.hstack(np.reshape(bits, (len(text), 5, 4))).repeat(scale, 0).repeat(scale, 1)
    mask = np.zeros_like(canvas.solid)
    left = centre_x - (rows.shape[1] - scale) // 2
    mask[top : top + 5 * scale, left : left + rows.shape[1]] = rows
    return mask
