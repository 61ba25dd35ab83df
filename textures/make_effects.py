"""Flames, smoke, snow, water and what chrome reflects."""

import numpy as np
from paint import Canvas, ramp


def halo():
    """Light around a lamp, for adding."""
    light = Canvas("halo", 32, 32)
    fall = light.glow(16, 16, 16)
    light.paint(fall > 0.08, ramp(fall * fall, "black", "white"))
    return light


def flame():
    """A flipbook of 4 by 2 pages. The noise rises by its own height in all, so it loops."""
    book, page = Canvas("flame", 128, 128), Canvas("flame", 32, 64)
    licks, sway = page.clouds(7, 16), page.noise(32, 21)
    height, pages = (60 - page.y) / 58, []
    for step in range(8):
        across = (page.x - 15.5 + np.roll(sway, -8 * step, 0) * height * 6) / 13
        body = 1 - np.hypot(
            across * (1 + height * 0.6), np.where(height > 0.2, 1.1, 4.5) * (height - 0.2)
        )
        pages.append(body + np.roll(licks, -8 * step, 0) * (0.1 + height * 0.4))
    heat = np.block([pages[:4], pages[4:]])
    book.paint(heat > 0.08, ramp(heat, "#400800", "#c03008", "#f89018", "#f8e060", "#f8f8d8"))
    return book


def smoke():
    puff = Canvas("smoke", 32, 32)
    thickness = puff.glow(16, 16, 16) * (1 + puff.clouds(8) * 0.7)
    puff.paint(thickness > 0.08, ramp(thickness, "black", "white"))
    return puff


def flake():
    speck = Canvas("flake", 8, 8)
    speck.paint(speck.disc(4, 4, 3.8), ramp(speck.distance(4, 4, 4), "white", "white", "#b8c0d0"))
    return speck


def water():
    pool = Canvas("water", 64, 64)
    crests = 1 - abs(pool.noise(11) + pool.noise(6) * 0.5)
    pool.paint(pool.y >= 0, ramp(crests, "#183860", "#204878", "#285888", "#3878a0", "#a0d8e8"))
    return pool


def chrome():
    """A sunset as seen in a mirrored ball."""
    ball = Canvas("chrome", 64, 64)
    level = (ball.y + ball.noise(9, 64) * 2) / 64
    ball.paint(ball.y >= 0, ramp(level * 2, "#2848a0", "#78a8e8", "#f8f0d8"))
    ball.paint(level > 0.52, ramp(level * 2 - 1, "#201818", "#805830", "#d8a868"))
    ball.paint(ball.glow(20, 15, 10) * 1.6, "white")
    return ball


if __name__ == "__main__":
    for make in (halo, flame, smoke, flake, water):
        make().save()
    chrome().save(64)
