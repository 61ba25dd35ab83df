"""Skins for the figures. Each part wraps round from the back, so its front is in the middle."""

from paint import Canvas, ramp

HEAD, BODY, ARM, LEG = (0, 0, 64, 32), (0, 32, 80, 64), (80, 32, 24, 64), (104, 32, 24, 96)
FOOT, BLADE = (64, 0, 32, 16), (96, 0, 32, 32)
SKIN = "#d8a484"


def walker():
    skin = Canvas("walker", 128, 128, "#302420")
    hair = ramp((skin.noise(1, 9) + 1) / 2 - skin.y / 60, "#281810", "#70482c")
    skin.paint(skin.box(*HEAD), hair)
    face = skin.disc(32, 21, 13, 12) & (skin.y > 10 + skin.noise(2, 128) * 2)
    skin.paint(
        face | skin.box(0, 27, 64, 5) | skin.disc(16, 18, 2, 3) | skin.disc(48, 18, 2, 3), SKIN
    )
    for x in (25, 35):
        skin.paint(skin.box(x, 14, 5, 1) | skin.box(x + 1, 16, 3, 2), "#382418")
    skin.light(skin.box(33, 17, 1, 4) | skin.box(30, 21, 4, 1) | skin.box(29, 24, 6, 1), -0.3)

    coat = skin.box(*BODY) | skin.box(*ARM)
    skin.paint(coat, "#a83c2c")
    skin.light(coat * skin.noise(3, 20), 0.17)
    skin.light(coat * (64 - skin.y) / 32, 0.16)
    skin.light((skin.glow(20, 56, 7, 26) + skin.glow(60, 56, 7, 26)) * coat, -0.5)
    skin.light(skin.box(0, 50, 14, 1) | skin.box(66, 50, 14, 1) | skin.box(39, 40, 2, 56), -0.45)
    skin.light(skin.box(0, 76, 1, 20) | skin.box(80, 60, 24, 8) & (skin.y % 3 == 0), -0.35)
    skin.raised(skin.box(0, 71, 80, 3), "#40281c")
    for x in (27, 46):
        skin.emboss(skin.box(x, 80, 8, 9) | skin.box(x, 52, 8, 7), 0.35)
    skin.raised(skin.box(0, 32, 80, 7) | skin.box(80, 84, 24, 3), "#d8ccb0")
    skin.paint(skin.box(80, 87, 24, 9), "#382c28")

    skin.paint(skin.box(*LEG), ramp((skin.noise(6, 5) + 1) / 2, "#283448", "#3c5068"))
    skin.light(skin.box(104, 32, 24, 30) * (62 - skin.y) / 30, -0.6)
    skin.raised(skin.box(104, 112, 24, 16), "#403028")
    skin.light(skin.noise(1), 0.05)
    return skin


def skeleton():
    skin = Canvas("skeleton", 128, 128)
    bone = ramp((skin.clouds(8) + 1) / 2, "#a09068", "#f0e8c8")
    ribs = skin.box(0, 38, 80, 26) & ((skin.y + abs(skin.x - 40) // 7) % 6 < 3)
    spine = skin.box(0, 32, 3, 50) | skin.box(77, 32, 3, 50) | skin.box(38, 36, 4, 24)
    for part in (HEAD, ARM, LEG, FOOT, (0, 32, 80, 7)):
        skin.paint(skin.box(*part), bone)
    skin.paint(ribs | spine, bone)
    skin.emboss(ribs, 0.2)
    skin.light(skin.box(80, 62, 24, 3) | skin.box(104, 76, 24, 4) | skin.box(80, 87, 24, 2), -0.5)
    for x in (26.5, 37.5):
        skin.paint(skin.disc(x, 16, 4.2, 3.4), "#100808")
        skin.paint(skin.disc(x, 16.5, 1.2), "#ff3010")
    teeth = skin.box(24, 23, 16, 5) & ((skin.x % 2 == 0) | (skin.y == 25))
    skin.paint(teeth | skin.polygon((32, 19), (30, 21), (33, 21)), "#100808")
    skin.raised(skin.box(0, 0, 64, 11), "#687078")
    rags = skin.box(0, 76, 80, 20) & (skin.y < 92 + skin.noise(3, 128) * 6)
    skin.paint(rags, ramp((skin.noise(3, 20) + 1) / 2, "#301820", "#703038"))
    skin.raised(skin.box(0, 75, 80, 3), "#584028", 1)

    skin.paint(skin.box(*BLADE), ramp(skin.x % 32 / 31, "#607080", "#f0f8ff"))
    boards = skin.disc(16, 112, 15.5)
    skin.paint(boards, ramp(skin.x % 6 / 5, "#402818", "#805830", "#704828"))
    skin.raised(boards & ~skin.disc(16, 112, 13) | skin.disc(16, 112, 4.5), "#889098", 0)
    return skin


if __name__ == "__main__":
    walker().save(32)
    skeleton().save(32)
