"""The street under snow, its lit windows, and the churchyard across from them."""

from lettering import lettering
from make_houses import brick, roof, window
from make_street import pavement, road
from paint import Canvas, ramp

LAMPLIGHT = "#a85820", "#f0b050", "#f8e0a0"


def drift(canvas):
    return ramp((canvas.clouds(12) + 1) / 2 + canvas.noise(1) / 8, "#b8c0d8", "#f0f0f8")


def snowed_on(canvas, depth):
    """Snow lies where `depth`, made ragged, is above 0."""
    canvas.name = f"snowy_{canvas.name}"
    ragged = depth + canvas.clouds(8) * 0.5 + canvas.noise(1) * 0.16
    canvas.paint((ragged * 2.2 + 0.3).clip(0.12, 1), drift(canvas))
    return canvas


def snowy_road():
    tar = road()
    ruts = sum(tar.glow(track, 64, 13, 9999) for track in (25, 50, 78, 103))
    return snowed_on(tar, 0.45 - ruts * 1.0)


def snowy_pavement():
    slabs = pavement()
    return snowed_on(slabs, 0.5 - slabs.glow(32, 30, 9999, 18) * 0.7 - (slabs.y > 57))


def snowy_roof():
    slates = roof()
    return snowed_on(slates, 0.5 - (slates.y % 8 == 0) * 0.4)


def snow():
    ground = Canvas("snow", 64, 64)
    ground.paint(ground.y >= 0, drift(ground))
    return ground


def lit_window():
    wall = window(brick("lit_window"))
    panes = wall.box(19, 24, 26, 41) & ~wall.box(31, 0, 2, 96) & ~wall.box(0, 42, 64, 2)
    wall.paint(panes, ramp(wall.glow(32, 48, 17, 44) * 1.3 - (wall.x % 3 == 0) / 8, *LAMPLIGHT))
    wall.paint(wall.box(13, 66, 38, 2), "#e8e8f0")
    wall.weather(0.08)
    return wall


def cafe():
    front = Canvas("cafe", 128, 96, "#4c3830")
    front.raised(front.box(0, 0, 128, 22), "#203c4c", 3)
    front.raised(lettering(front, "CAFE LUNA", 64, 4, 3), "#f8e0a0", 1)
    room = front.box(6, 29, 78, 44) | front.box(96, 33, 22, 38)
    front.paint(room, ramp(front.glow(50, 40, 90, 46), *LAMPLIGHT))
    for x in (24, 64):
        table = front.box(x - 9, 62, 19, 2) | front.box(x, 62, 2, 11)
        chairs = front.box(x - 13, 56, 2, 17) | front.box(x + 12, 56, 2, 17)
        shade = front.polygon((x, 35), (x - 5, 40), (x + 5, 40)) | front.box(x, 29, 1, 6)
        front.paint(table | chairs | shade, "#603018")
    front.raised(front.box(44, 29, 2, 44) | front.box(4, 73, 82, 3), "#5c4438")
    for panel in ((6, 80, 37, 12), (47, 80, 37, 12), (91, 27, 32, 69), (96, 76, 22, 15)):
        front.emboss(front.box(*panel), -0.45)
    front.weather(0.08)
    return front


def headstones():
    """Three, side by side."""
    stones = Canvas("headstones", 128, 48)
    slab = stones.disc(18, 24, 10) | stones.box(8, 24, 20, 24)
    cross = stones.box(59, 2, 6, 40) | stones.box(50, 11, 24, 6) | stones.box(53, 39, 18, 9)
    leaning = stones.polygon((97, 47), (101, 24), (111, 18), (119, 26), (116, 47))
    stones.raised(slab | cross | leaning, "#585c60", 0)
    stones.light(lettering(stones, "RIP", 18, 24), -0.5)
    stones.weather(0.25)
    stones.paint(stones.rim(2), "#e8e8f0")
    return stones


def railings():
    iron = Canvas("railings", 64, 64)
    across = abs(iron.x % 16 - 7.5)
    spikes = (iron.y > 12) & (iron.y < 20) & (across < (iron.y - 11) / 2.5)
    bars = (iron.y > 19) & (across < 2)
    iron.raised(spikes | bars | iron.box(0, 25, 64, 3) | iron.box(0, 55, 64, 3), "#282c30", 0)
    iron.paint(iron.rim(1), "#d8dce8")
    return iron


def wires():
    """One span between two telegraph poles."""
    span = Canvas("wires", 32, 16)
    sag = 13 * (1 - (span.x / 15.5 - 1) ** 2)
    span.paint(abs(span.y - 0.5 - sag) < 0.8, "#181818")
    return span


if __name__ == "__main__":
    for make in (snowy_road, snowy_pavement, snowy_roof, snow, headstones, railings, wires):
        make().save()
    lit_window().save(32)
    cafe().save(32)
