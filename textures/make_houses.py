"""House fronts, in bays of 2 m by 3 m, and their roof."""

from lettering import lettering
from paint import Canvas, ramp


def brick(name):
    wall = Canvas(name, 64, 96)
    wall.courses(8, 4, ("#6a3a30", "#8c4c3a", "#94583f", "#a87050"), "#5c5048", 0.1)
    wall.raised(wall.box(0, 0, 64, 4), "#a09888")
    return wall


def plaster(name):
    wall = Canvas(name, 64, 96)
    wall.courses(8, 4, ("#7a5a48", "#94705a"), "#686058", 0.1)
    coat = wall.clouds(22) - wall.glow(4, 96, 30) > -0.72
    wall.raised(coat, "#c4bc9c", 1)
    wall.raised(wall.box(0, 0, 64, 4), "#989484")
    wall.crack(56, 4, 9, -0.3)
    return wall


def glass(wall, x, y, width, height):
    """Dark panes that catch the sky at a slant."""
    pane = wall.box(x, y, width, height)
    wall.paint(pane, ramp((wall.y - y) / height, "#141a22", "#283440", "#3c4c58"))
    wall.paint((pane & ((wall.x + wall.y // 2) % 23 < 5)) * 0.25, "#90a8b8")


def window(wall, shutters=None):
    wall.light(wall.box(15, 70, 34, 26) * (wall.noise(2, 96) + 1) * (96 - wall.y) / 26, -0.22)
    wall.raised(wall.box(14, 15, 36, 6), "#a8a090")
    wall.paint(wall.box(17, 21, 30, 46), "#c0bcac")
    glass(wall, 19, 23, 26, 42)
    for edge, inward in ((19, 1), (44, -1)):
        drape = wall.polygon(
            (edge, 23), (edge + 9 * inward, 23), (edge + 2 * inward, 52), (edge, 64)
        )
        wall.paint(drape, ramp(wall.x % 3 / 2, "#4c4c48", "#787468"))
    wall.paint(wall.box(31, 23, 2, 42) | wall.box(19, 42, 26, 2), "#b0ac9c")
    wall.light(wall.box(17, 21, 30, 3) | wall.box(17, 21, 2, 46), -0.45)
    wall.raised(wall.box(13, 67, 38, 4), "#b8b0a0", 3)
    for x in (5, 48) if shutters else ():
        wall.raised(wall.box(x, 21, 11, 45), shutters)
        wall.light(wall.box(x + 2, 23, 7, 41) & (wall.y % 3 == 0), -0.45)
    return wall


def doorway(wall, x, color):
    wall.raised(wall.box(x - 4, 16, 38, 80), "#a8a090", 0)
    glass(wall, x, 20, 30, 8)
    wall.paint(wall.box(x, 30, 30, 61), color)
    for left in (x + 4, x + 17):
        for top, height in ((35, 24), (66, 20)):
            wall.emboss(wall.box(left, top, 9, height), -0.45)
    wall.light(wall.box(x, 30, 30, 3) | wall.box(x, 30, 2, 61), -0.5)
    wall.raised(wall.box(x + 10, 61, 10, 3) | wall.box(x + 26, 59, 2, 3), "#c8b070", 1)
    wall.raised(wall.box(x - 6, 91, 42, 5), "#908c84", 0)
    return wall


def shop():
    front = Canvas("shop", 128, 96, "#34564c")
    front.raised(front.box(0, 0, 128, 21), "#7c2c28", 3)
    front.emboss(front.box(3, 3, 122, 15), -0.35)
    front.raised(lettering(front, "HALE HARDWARE", 64, 5, 2), "#e0d0a0", 1)
    glass(front, 6, 28, 76, 46)
    for shelf in (50, 70):
        front.paint(front.box(6, shelf, 76, 1), "#70604c")
        for x in range(9, 76, 8):
            height = front.random.randint(4, 12)
            color = front.random.choice(["#7c2c28", "#8c8468", "#4c6068", "#70604c"])
            front.raised(front.box(x, shelf - height, 5, height), str(color), 0)
    front.raised(front.box(43, 28, 2, 46) | front.box(4, 74, 80, 3), "#44685c")
    for x in (6, 46):
        front.emboss(front.box(x, 81, 36, 11), -0.4)
    front.emboss(front.box(90, 26, 32, 70), -0.5)
    glass(front, 95, 32, 22, 36)
    front.paint(front.box(97, 42, 19, 9), "#c8c0a0")
    front.paint(lettering(front, "SHUT", 106, 44), "#7c2c28")
    front.emboss(front.box(95, 74, 22, 17), -0.4)
    return front


def roof():
    slates = Canvas("roof", 64, 64)
    slates.courses(8, 8, ("#444a54", "#5c6068", "#6c6c70"), "#282a30", -0.2)
    slates.paint(slates.clouds(16) * 0.7, "#5c6444")
    return slates


if __name__ == "__main__":
    for canvas in (
        brick("brick"),
        window(brick("brick_window")),
        doorway(brick("brick_door"), 17, "#34485c"),
        plaster("plaster"),
        window(plaster("plaster_window"), shutters="#4c6858"),
        shop(),
        roof(),
    ):
        canvas.weather(streaks=0.16)
        canvas.save()
