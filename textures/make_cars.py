"""Car skins. From the top: the side (40 rows), the plan (48), then front and back (40)."""

from lettering import lettering
from paint import Canvas, ramp

GLASS = "#8098a8", "#303c4c", "#141820"
RUBBER = "#18181c"
CHROME = "#b8bcc0"


def side(skin, color):
    skin.paint(skin.box(0, 0, 128, 40), color)
    skin.light(skin.box(0, 18, 128, 2), 0.45)
    skin.light(skin.box(0, 25, 128, 15) * (skin.y - 22) / 18, -0.55)
    panes = skin.polygon((41, 15), (52, 3), (87, 3), (97, 15)) & ~skin.box(69, 0, 3, 40)
    skin.paint(panes, ramp(skin.y / 15, *GLASS))
    skin.light(skin.box(0, 17, 128, 18) & ((skin.x == 40) | (skin.x == 70)), -0.5)
    skin.raised(skin.box(62, 21, 5, 1), CHROME, 1)
    skin.paint(skin.box(0, 29, 9, 3) | skin.box(119, 29, 9, 3), CHROME)
    for axle in (25, 101):
        skin.paint(skin.disc(axle, 35, 11.5) & (skin.y < 40), "#08080c")


def plan(skin, color):
    """Seen from above, with the nose on the left."""
    skin.paint(skin.box(0, 40, 128, 48), color)
    skin.light(skin.glow(64, 60, 200, 20), 0.35)
    skin.emboss(skin.box(2, 45, 31, 38) | skin.box(105, 45, 21, 38), -0.3)
    skin.paint(skin.box(37, 43, 13, 42), ramp((50 - skin.x) / 13, *GLASS))
    skin.paint(skin.box(91, 44, 10, 40), ramp((skin.x - 91) / 10, *GLASS))


def ends(skin, color):
    skin.paint(skin.box(0, 88, 96, 40), color)
    skin.light(skin.box(0, 88, 96, 40) * (skin.y - 88) / 40, -0.6)
    skin.paint(skin.box(13, 94, 22, 14), ramp(skin.y % 3 / 2, RUBBER, RUBBER, CHROME))
    skin.raised(skin.box(2, 95, 9, 11) | skin.box(37, 95, 9, 11), "#f0ecd0")
    skin.paint(skin.box(49, 95, 46, 12), RUBBER)
    skin.raised(skin.box(50, 96, 12, 10) | skin.box(82, 96, 12, 10), "#e02818")
    skin.paint(skin.box(50, 96, 3, 10) | skin.box(91, 96, 3, 10), "#f0a030")
    skin.paint(skin.box(67, 97, 11, 9), "#e0d8b0")
    skin.paint(lettering(skin, "98", 72, 99), RUBBER)
    skin.raised(skin.box(0, 112, 96, 6), CHROME, 4)


def wheel():
    tyre = Canvas("wheel", 32, 32, RUBBER)
    tyre.raised(tyre.disc(16, 16, 9.5), CHROME, 0)
    for x, y in ((0, -6), (6, -2), (4, 5), (-4, 5), (-6, -2)):
        tyre.paint(tyre.disc(16 + x, 16 + y, 2), RUBBER)
    return tyre


def car(name, color):
    skin = Canvas(name, 128, 128, color)
    for part in (side, plan, ends):
        part(skin, color)
    return skin


def racer(name, color, stripe, number):
    skin = car(name, color)
    paintwork = ~skin.box(37, 40, 13, 48) & ~skin.box(91, 40, 10, 48)
    skin.paint((skin.box(0, 57, 128, 5) | skin.box(0, 66, 128, 5)) & paintwork, stripe)
    skin.paint(skin.box(67, 88, 4, 7) | skin.box(73, 88, 4, 7), stripe)
    skin.paint(skin.box(0, 112, 96, 6), ramp((skin.y - 112) / 9, color, RUBBER))
    skin.paint(skin.disc(57, 122, 2, 3) | skin.disc(87, 122, 2, 3), CHROME)
    skin.paint(skin.disc(55, 27, 9, 8), "#f0f0e8")
    skin.paint(lettering(skin, number, 55, 22, 2), RUBBER)
    return skin


if __name__ == "__main__":
    saloon = car("car", "#4c7488")
    saloon.paint(saloon.box(0, 22, 128, 18) * saloon.clouds(8) * 0.9, "#583824")
    saloon.weather(0.08)
    saloon.save(32)
    wheel().save()
    racer("racer", "#d82820", "#f0f0e8", "7").save(32)
    racer("racer_yellow", "#e8b820", "#202028", "3").save(32)
    racer("racer_blue", "#3060d0", "#f0f0e8", "5").save(32)
