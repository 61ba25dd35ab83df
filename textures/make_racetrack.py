"""The circuit, and the evening sky around it."""

from lettering import lettering
from paint import Canvas, ramp

HAZE = "#584068"  # The colour of the scenes' fog, so that the ground meets the hills.


def tarmac():
    tar = Canvas("tarmac", 128, 64, "#787880")
    tar.light(tar.noise(2, 64) * 0.4 + tar.noise(1) * 0.5 + tar.clouds(16) * 0.4, 0.16)
    for line in (36, 50, 80, 94):
        tar.light(tar.glow(line, 32, 5, 9999), -0.25)
    tar.paint(tar.box(2, 0, 2, 64) | tar.box(124, 0, 2, 64) | tar.box(63, 0, 2, 30), "#e8e8e0")
    return tar


def kerb():
    stripes = Canvas("kerb", 16, 32, "#f0e8e0")
    stripes.paint(stripes.y < 16, "#d82820")
    stripes.weather(0.15)
    return stripes


def grass():
    turf = Canvas("grass", 64, 64)
    tone = 0.5 + turf.clouds(14) * 0.3 + turf.noise(1, 2) * 0.3 + (turf.y < 32) * 0.14
    turf.paint(turf.y >= 0, ramp(tone, "#305028", "#507834", "#809848"))
    return turf


def hoardings():
    """Four boards, one above another."""
    boards = Canvas("hoardings", 128, 128)
    signs = ("VOLTA", "#f0c820", "#202020"), ("APEX OIL", "#d02820", "#f8f0e0")
    signs += ("ZENO", "#e8e8e0", "#2040a0"), ("GRAND PRIX", "#203080", "#f8f0e0")
    for i, (text, ground, ink) in enumerate(signs):
        boards.raised(boards.box(0, 32 * i, 128, 32), ground, 0)
        boards.paint(lettering(boards, text, 64, 32 * i + 7, 3), ink)
        boards.paint(boards.box(0, 32 * i + 27, 128, 2), ink)
    boards.weather(0.08, grain=0)
    return boards


def crowd():
    stand = Canvas("crowd", 64, 64, "#282838")
    stand.paint(stand.y % 8 == 7, "#787880")
    shirts = "#d83830", "#e8e0d8", "#3860c0", "#e8c030", "#383848", "#e8e0d8"
    for y in range(1, 64, 8):
        for x in range(0, 56, 4):
            top = y + stand.random.randint(2)
            stand.paint(stand.box(x, top + 2, 3, 4), shirts[stand.random.randint(len(shirts))])
            stand.paint(stand.box(x + 1, top, 2, 2), "#d0a080")
    return stand


def pine():
    tree = Canvas("pine", 64, 128)
    tree.paint(tree.box(29, 100, 6, 28), "#403020")
    for top in range(84, -1, -14):
        reach = 7 + top * 0.27
        spread = abs(tree.x - 31.5) + tree.noise(2) * 3
        hem = tree.y + tree.noise(2, 128) * 4 < top + 28
        bough = (spread < (tree.y - top) / 28 * reach) & hem
        tone = (tree.y - top) / 40 + (32 - tree.x) / 70 + tree.noise(1, 3) / 5
        tree.paint(bough, ramp(tone, "#102018", "#284830", "#608048"))
    return tree


def dusk():
    """All the way round, with the sun a little left of the middle."""
    sky = Canvas("dusk", 1024, 176)
    height, sunward = (88 - sky.y) / 88, sky.glow(480, 88, 380, 9999)
    sky.paint(sky.y >= 0, ramp(height, "#c07078", "#705088", "#383468", "#202050"))
    sky.paint(sunward * 1.3, ramp(height, "#f8d878", "#f09050", "#b05878", "#583c78", "#202050"))
    sky.paint(sky.glow(480, 68, 50, 30) * 0.9, "#f8e8a0")
    sky.paint(sky.disc(480, 68, 8), "#f8f8d8")
    cloud = sky.clouds(70, 7) + sky.glow(512, 40, 9999, 36) * 0.6 - 0.62
    sky.paint((cloud * 7).clip(0, 0.8), ramp(sunward, "#a06888", "#f8b078"))
    sky.paint((cloud * 7 - 0.9).clip(0, 0.85), "#583c68")
    for foot, rise, cell, color in ((74, 12, 56, "#885878"), (82, 7, 40, HAZE)):
        ridge = foot + sky.clouds(cell, 9999) * rise + sky.glow(480, 88, 50, 9999) * 4
        sky.paint(sky.y > ridge, color)
    return sky


if __name__ == "__main__":
    for make in (tarmac, kerb, grass, hoardings, crowd, pine):
        make().save()
    dusk().save(128)
