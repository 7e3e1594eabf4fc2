"""Drawn gauges in many styles, photographed at a slant with noise, glare and shadow.

A gauge is drawn on a plate whose points are complex numbers, from -1 to 1 each way.
"""

import io
from functools import cache

import numpy as np
from PIL import Image, ImageDraw, ImageFilter, ImageFont
from skimage import data

from vedette.vision.gauges.marking import Marking

SIDE = 720
WALLS = ("plain", "brick", "coffee", "gravel", "rocket", "grass")
BLACK, WHITE, RED = (25, 25, 28), (238, 238, 232), (205, 35, 30)


@cache
def _wall(name, size):
    return Image.fromarray(getattr(data, name)()).convert("RGB").resize(size)


@cache
def _font(size):
    return ImageFont.load_default(size)


class Plate:
    def __init__(self):
        self.image = Image.new("RGBA", (SIDE, SIDE))
        self.draw = ImageDraw.Draw(self.image)

    def at(self, points):
        return [((one.real + 1) * SIDE / 2, (one.imag + 1) * SIDE / 2) for one in np.array(points, complex)]

    def polygon(self, points, colour):
        self.draw.polygon(self.at(points), colour)

    def box(self, first, last, colour):
        self.polygon([first, complex(last.real, first.imag), last, complex(first.real, last.imag)], colour)

    def line(self, start, end, width, colour):
        side = 0.5j * width * (end - start) / abs(end - start)
        self.polygon([start + side, end + side, end - side, start - side], colour)

    def disc(self, centre, radius, colour):
        self.polygon(centre + radius * np.exp(1j * np.linspace(0, 2 * np.pi, 90)), colour)

    def arc(self, centre, inner, outer, first, last, colour):
        turn = np.exp(1j * np.linspace(first, last, 60))
        self.polygon(centre + np.concatenate([outer * turn, inner * turn[::-1]]), colour)

    def text(self, centre, text, size, colour):
        self.draw.text(self.at([centre])[0], text, colour, _font(round(size * SIDE / 2)), "mm")

    def ruler(self, start, end, colour):
        self.line(start, end, 0.008, colour)
        for tick, point in enumerate(np.linspace(start, end, 21)):
            self.line(point, point + (0.03j if tick % 5 else 0.06j) * np.sign(end - start), 0.008, colour)


class Drawn:
    """One gauge in front of one camera. A `share` is a value as a share of the scale."""

    kind = ""
    low, high = 0.0, 100.0
    shares = 0.0, 1.0

    def __init__(self, seed, tilt=30, size=(640, 480)):
        self.random = random = np.random.default_rng([seed, *self.kind.encode()])
        self.size, self.wall, self.paint = size, self.pick(WALLS), tuple(random.integers(60, 200, 3).tolist())
        self.tilt = np.radians(random.uniform(0, tilt))
        axis, roll, distance = (
            random.uniform(0, 2 * np.pi),
            random.uniform(-0.15, 0.15),
            random.uniform(6, 14),
        )
        half, (x, y) = size[1] * random.uniform(0.24, 0.42), size * random.uniform(0.45, 0.55, 2)
        slant = np.array([[np.cos(self.tilt), 0, 0], [0, 1, 0], [np.sin(self.tilt) / distance, 0, 1]])
        self.camera = (
            np.array([[half, 0, x], [0, half, y], [0, 0, 1]]) @ _turn(roll + axis) @ slant @ _turn(-axis)
        )
        self.style()

    def pick(self, choices):
        return choices[self.random.integers(len(choices))]

    def between(self, low, high):
        return float(self.random.uniform(low, high))

    def value(self, share):
        return self.low + share * (self.high - self.low)

    def spot(self, point, slip=0.0):
        """Where a point of the plate is in the photo, as a tap that is off by about `slip` pixels."""
        x, y, depth = self.camera @ [point.real, point.imag, 1]
        pixel = np.array([x, y]) / depth + self.random.normal(0, slip, 2)
        return tuple((pixel / self.size).round(4).tolist())

    def marking(self, share, slip=1.0):
        marks, (first, last) = self.marks(share), self.known()
        scale = (*self.spot(first, slip), self.low), (*self.spot(last, slip), self.high)
        return Marking(self.kind, tuple(self.spot(one, slip) for one in marks), scale)

    def clean(self, share):
        plate = Plate()
        self.draw(plate, share)
        twice = 2 * self.size[0], 2 * self.size[1]
        to_plate = np.array([[SIDE / 2, 0, SIDE / 2], [0, SIDE / 2, SIDE / 2], [0, 0, 1]])
        mapping = to_plate @ np.linalg.inv(self.camera) @ np.diag([0.5, 0.5, 1])
        how = (
            Image.Transform.PERSPECTIVE,
            (mapping / mapping[2, 2]).ravel()[:8].tolist(),
            Image.Resampling.BILINEAR,
        )
        seen = plate.image.transform(twice, *how).reduce(2)
        wall = (
            Image.new("RGB", self.size, self.paint)
            if self.wall == "plain"
            else _wall(self.wall, self.size).copy()
        )
        wall.paste(seen, mask=seen)
        return wall

    def photo(
        self, share, noise=3.0, light=1.0, glare=0.0, shadow=0.0, blur=0.5, shift=0j, roll=0.0, cover=None
    ):
        """`shift` is in pixels and `roll` in degrees. A `cover` is a centre and a radius on the plate."""
        image, random = self.clean(share), self.random
        if cover:
            ring = [self.spot(cover[0] + cover[1] * np.exp(1j * turn)) for turn in np.linspace(0, 6.3, 40)]
            colour = tuple(random.integers(20, 235, 3).tolist())
            ImageDraw.Draw(image).polygon((np.array(ring) * self.size).ravel().tolist(), colour)
        if shift or roll:
            how = Image.Resampling.BICUBIC
            image = image.rotate(roll, how, translate=(shift.real, shift.imag), fillcolor=self.paint)
        pixels = np.asarray(image.filter(ImageFilter.GaussianBlur(blur)), np.float32)
        x, y = np.arange(self.size[0], dtype=np.float32), np.arange(self.size[1], dtype=np.float32)[:, None]

        def axes():
            (across, down), turn = (
                np.array(self.spot(complex(*random.uniform(-0.7, 0.7, 2)))) * self.size,
                self.between(0, 6.3),
            )
            right, below, cos, sin = (
                x - float(across),
                y - float(down),
                float(np.cos(turn)),
                float(np.sin(turn)),
            )
            return (right * cos + below * sin) / self.size[1], (below * cos - right * sin) / self.size[1]

        if shadow:
            pixels *= 1 - shadow * np.clip(axes()[0] * 40, 0, 1)[..., None]
        if glare:
            along, across = axes()
            patch = (along / self.between(0.05, 0.2)) ** 2 + (across / self.between(0.03, 0.08)) ** 2
            pixels += (255 - pixels) * glare * np.exp(-(patch ** self.pick([1, 2])))[..., None]
        pixels = pixels * light + noise * random.standard_normal(pixels.shape, np.float32)
        content = io.BytesIO()
        Image.fromarray(pixels.clip(0, 255).astype(np.uint8)).save(content, "JPEG", quality=85)
        return content.getvalue()

    def weathered(self, share):
        """A photo in other light, with noise and glare, from a camera that has crept a little."""
        return self.photo(
            share,
            noise=self.between(2, 12),
            light=self.between(0.55, 1.15) * self.random.uniform(0.94, 1.06, 3).astype(np.float32),
            glare=self.between(0.2, 0.9),
            shadow=self.pick([0, 0, 0.2, 0.35]),
            blur=self.between(0.3, 1.2),
            shift=complex(*self.random.normal(0, 2, 2)),
            roll=self.between(-0.5, 0.5),
        )


def _turn(angle):
    return np.array([[np.cos(angle), -np.sin(angle), 0], [np.sin(angle), np.cos(angle), 0], [0, 0, 1]])


class RoundDial(Drawn):
    kind, high = "dial", 10.0

    def style(self):
        self.pivot, self.radius = 0j, self.between(0.72, 0.82)
        self.sweep = np.radians(self.pick([270, 270, 240, 300, 180, 220]))
        self.start = -np.pi / 2 - self.sweep / 2
        self.face, self.print = self.pick(
            [(WHITE, BLACK), (WHITE, BLACK), (BLACK, WHITE), ((225, 210, 160), BLACK)]
        )
        self.colour = self.pick([self.print, self.print, RED, (240, 130, 20)])
        self.length, self.tail = self.between(0.75, 1.0), self.pick([0, 0.2, 0.3, 0.45, 0.6])
        self.width, self.taper = self.between(0.02, 0.08), self.pick([0.1, 0.3, 1])
        self.weight, self.hub = self.pick([0, 0, 0.07, 0.11]), self.between(0.05, 0.13)
        self.ticks, self.zones = self.pick([20, 50, 50, 100]), self.pick([False, True])
        self.rim, self.casts = (
            self.pick([(150, 152, 158), BLACK, (170, 130, 50)]),
            self.pick([0, 0.02 + 0.03j]),
        )

    def towards(self, share):
        return self.radius * np.exp(1j * (self.start + share * self.sweep))

    def marks(self, share):
        return self.pivot, self.pivot + self.length * self.towards(share)

    def known(self):
        return self.pivot + 0.97 * self.towards(0), self.pivot + 0.97 * self.towards(1)

    def draw(self, plate, share):
        self.draw_case(plate)
        self.draw_scale(plate)
        if self.casts:
            self.draw_needle(
                plate, share, self.pivot + self.casts, tuple(round(0.75 * one) for one in self.face)
            )
        self.draw_needle(plate, share, self.pivot, self.colour)
        plate.disc(self.pivot, self.hub, self.rim)

    def draw_case(self, plate):
        plate.disc(0j, 0.98, self.rim)
        plate.disc(0j, 0.88, self.face)
        plate.text(0.35j, "bar", 0.14, self.print)
        plate.text(-0.28j, "CL 1.6", 0.08, self.print)

    def draw_scale(self, plate):
        for first, last, colour in [(0.3, 0.6, (40, 160, 70)), (0.8, 1, RED)] if self.zones else []:
            turns = self.start + self.sweep * first, self.start + self.sweep * last
            plate.arc(self.pivot, 0.88 * self.radius, self.radius, *turns, colour)
        for tick in range(self.ticks + 1):
            ray, is_major = self.towards(tick / self.ticks), tick % (self.ticks // 5) == 0
            inner, width = (0.85, 0.022) if is_major else (0.93, 0.009)
            plate.line(self.pivot + inner * ray, self.pivot + ray, width, self.print)
            if is_major:
                plate.text(self.pivot + 0.72 * ray, f"{self.value(tick / self.ticks):g}", 0.13, self.print)

    def draw_needle(self, plate, share, pivot, colour):
        ray, half = self.towards(share), 0.5j * self.width / self.radius
        tip, tail = self.length, -self.tail * self.length
        corners = [tail + half, half, tip + half * self.taper, tip - half * self.taper, -half, tail - half]
        plate.polygon(pivot + ray * np.array(corners), colour)
        if self.weight and self.tail:
            plate.disc(pivot + ray * tail, self.weight * self.radius, colour)


class PanelMeter(RoundDial):
    def style(self):
        super().style()
        self.pivot, self.radius, self.sweep = 0.55j, self.between(1.0, 1.1), np.radians(self.between(85, 110))
        self.start, self.tail, self.width = -np.pi / 2 - self.sweep / 2, 0.1, self.between(0.015, 0.04)
        self.ticks = min(self.ticks, 50)

    def draw_case(self, plate):
        plate.box(-1 - 0.8j, 1 + 0.85j, self.rim)
        plate.box(-0.94 - 0.74j, 0.94 + 0.79j, self.face)
        plate.text(0.1j, "V", 0.2, self.print)


class SightGlass(Drawn):
    kind, high = "level", 200.0

    def style(self):
        self.half, self.board = (
            self.between(0.04, 0.14),
            self.pick([None, (150, 152, 158), BLACK, (60, 90, 140)]),
        )
        self.air = self.pick([(215, 222, 225), (185, 195, 200), WHITE])
        self.liquid = self.pick([(190, 130, 30), (50, 100, 190), (45, 35, 25), RED, (150, 180, 190), None])
        self.meniscus = self.liquid is None or self.pick([False, True])
        self.ticks, self.streak = self.pick(["beside", "half", "across", "none"]), self.pick([False, True])
        self.ticks = "beside" if self.liquid is None else self.ticks

    def height(self, share):
        return 0.75j - 1.5j * share

    def marks(self, share):
        return (self.height(share),)

    def known(self):
        return self.height(0), self.height(1)

    def draw(self, plate, share):
        half, surface = self.half, self.height(share)
        if self.board:
            plate.box(-0.42 - 1j, 0.42 + 1j, self.board)
        plate.box(-half - 0.015 - 0.85j, half + 0.015 + 0.85j, (90, 95, 100))
        plate.box(-half - 0.85j, half + 0.85j, self.air)
        self.draw_contents(plate, surface)
        if self.streak:
            plate.line(-half / 2 - 0.85j, -half / 2 + 0.85j, half / 4, (250, 250, 250))
        for end in (-1, 1):
            plate.box(-half - 0.05 + end * 0.84j, half + 0.05 + end * 0.98j, (170, 130, 50))
        ink = WHITE if self.board in (BLACK, (60, 90, 140)) and self.ticks == "beside" else BLACK
        first, last = {"beside": (half + 0.03, half + 0.1), "half": (half / 4, half)}.get(
            self.ticks, (-half, half)
        )
        for tick in range(11 if self.ticks != "none" else 0):
            plate.line(first + self.height(tick / 10), last + self.height(tick / 10), 0.012, ink)
            plate.text(half + 0.19 + self.height(tick / 10), str(20 * tick), 0.07, ink)

    def draw_contents(self, plate, surface):
        liquid = self.liquid or tuple(one - 5 for one in self.air)
        plate.box(surface - self.half, self.half + 0.85j, liquid)
        if self.meniscus:
            plate.line(surface - self.half, surface + self.half, 0.018, tuple(one // 2 for one in liquid))


class Jaws(Drawn):
    kind, high, shares = "gap", 50.0, (0.05, 1.0)

    def style(self):
        bright = [(200, 200, 205), (190, 150, 100), WHITE, (130, 135, 140), (90, 140, 190)]
        self.sides, self.behind = (self.pick(bright), self.pick(bright)), self.pick([BLACK, (60, 55, 50)])
        if self.pick([False, False, True]):
            self.sides, self.behind = (BLACK, (70, 60, 90)), self.pick(bright)
        self.fixed, self.turn = self.pick([0, 0.5, 1]), self.pick([1, 1, 1j])
        self.lean, self.bolts = self.pick([0, 0, 0.12]), self.pick([False, True])

    def edges(self, share):
        first = 0.8 * (self.fixed - 0.5 - self.fixed * share)
        return first, first + 0.8 * share

    def marks(self, share):
        return [self.turn * edge for edge in self.edges(share)]

    def known(self):
        return self.turn * (-0.4 + 0.2j), self.turn * (0.4 + 0.2j)

    def draw(self, plate, share):
        plate.box(-0.95 - 0.95j, 0.95 + 0.95j, self.behind)
        for edge, end, colour in zip(self.edges(share), (-1, 1), self.sides, strict=True):
            lean = self.lean + 1j
            plate.polygon(
                self.turn * np.array([edge - 0.95 * lean, edge + 0.95 * lean, end + 0.95j, end - 0.95j]),
                colour,
            )
            for down in (-0.6j, 0j, 0.6j) if self.bolts else ():
                plate.disc(self.turn * (edge + 0.25 * end + down), 0.04, (80, 80, 85))
        plate.polygon(
            self.turn * np.array([-0.5 + 0.18j, 0.5 + 0.18j, 0.5 + 0.3j, -0.5 + 0.3j]), (235, 215, 90)
        )
        plate.ruler(*self.known(), BLACK)


class Blob(Drawn):
    kind, high, shares = "outline", 300.0, (0.25, 1.0)

    def style(self):
        pairs = [
            (RED, WHITE),
            (WHITE, (60, 70, 60)),
            ((60, 140, 50), (110, 80, 55)),
            ((90, 90, 95), (170, 170, 165)),
        ]
        self.colour, self.ground = self.pick([*pairs, ((230, 160, 40), (50, 80, 150))])
        turns = np.linspace(0, 2 * np.pi, 180)
        lobes = sum(self.between(0, 0.3 / n) * np.cos(n * turns + self.between(0, 6.3)) for n in (2, 3, 5))
        shape = (1 + lobes) * np.exp(1j * turns)
        self.shape = shape / np.ptp(shape.real)
        self.specks = self.random.uniform(-0.9, 0.9, (self.pick([0, 15, 40]), 2)) @ [1, 1j]

    def marks(self, share):
        return 0j, share * self.shape[20]

    def known(self):
        return -0.5 + 0.1j, 0.5 + 0.1j

    def draw(self, plate, share):
        plate.box(-1 - 1j, 1 + 1j, self.ground)
        plate.polygon(share * self.shape, self.colour)
        for speck in self.specks:
            plate.disc(speck, 0.015, (120, 110, 100))


class SkeletonDial(RoundDial):
    """A ringed needle with a crescent for a tail, and a pointer set by hand, mounted at any angle."""

    def style(self):
        super().style()
        self.start, self.set_to = self.between(0, 6.3), self.between(0.1, 0.9)

    def draw_scale(self, plate):
        super().draw_scale(plate)
        plate.line(0j, 0.9 * self.towards(self.set_to), 0.03, (190, 150, 40))

    def draw_needle(self, plate, share, pivot, colour):
        ray = self.length * self.towards(share)
        plate.line(pivot - 0.55 * ray, pivot + 0.55 * ray, 0.03, colour)
        plate.arc(pivot + 0.63 * ray, 0.04, 0.065, 0, 6.3, colour)
        plate.polygon(pivot + ray * np.array([0.7 + 0.03j, 1, 0.7 - 0.03j]), colour)
        plate.arc(pivot - 0.68 * ray, 0.06, 0.11, np.angle(ray) - 2, np.angle(ray) + 2, colour)


class ArrowDial(RoundDial):
    """An arrow with a long tail, over two scales and a coloured wedge."""

    def draw_scale(self, plate):
        plate.arc(0j, 0, 0.6, self.start + 0.7 * self.sweep, self.start + self.sweep, (225, 120, 110))
        super().draw_scale(plate)
        plate.arc(0j, 0.44, 0.45, self.start, self.start + self.sweep, RED)
        for share in np.linspace(0, 1, 30):
            plate.line(0.48 * self.towards(share), 0.56 * self.towards(share), 0.012, RED)

    def draw_needle(self, plate, share, pivot, colour):
        ray = self.length * self.towards(share)
        plate.line(pivot - 0.8 * ray, pivot + 0.85 * ray, 0.025, colour)
        plate.polygon(pivot + ray * np.array([0.8 + 0.07j, 1, 0.8 - 0.07j]), colour)


class CornerMeter(PanelMeter):
    """A switchboard's meter, whose pivot is under a cap in a corner."""

    def style(self):
        super().style()
        self.pivot, self.radius, self.start, self.sweep = 0.6 + 0.6j, 1.3, np.pi, np.pi / 2

    def draw(self, plate, share):
        super().draw(plate, share)
        plate.box(0.25 + 0.25j, 0.94 + 0.79j, (70, 70, 75))
        plate.disc(self.pivot, 0.03, WHITE)


class FloatGlass(SightGlass):
    """A flow meter's ball."""

    def draw_contents(self, plate, surface):
        plate.disc(surface, min(0.8 * self.half, 0.05), self.liquid or BLACK)


class Thermometer(SightGlass):
    """A thin column between two dense scales."""

    def draw(self, plate, share):
        plate.box(-0.3 - 1j, 0.3 + 1j, (215, 185, 130))
        plate.box(-0.04 - 0.85j, 0.04 + 0.85j, self.air)
        plate.box(self.height(share) - 0.016, 0.016 + 0.85j, self.liquid or RED)
        plate.disc(0.88j, 0.07, self.liquid or RED)
        for tick in range(51):
            for side in (-1, 1):
                start = self.height(tick / 50) + 0.05 * side
                plate.line(start, start + side * (0.06 if tick % 5 else 0.14), 0.008, BLACK)


class RoughSlot(Jaws):
    """A short opening between two sides that are cut from real photos."""

    def draw(self, plate, share):
        plate.box(-0.95 - 0.95j, 0.95 + 0.95j, BLACK)
        for edge, end, name in zip(self.edges(share), (-1, 1), ("brick", "gravel"), strict=True):
            shape = Plate()
            shape.polygon(self.turn * np.array([edge - 0.9j, edge + 0.9j, end + 0.9j, end - 0.9j]), WHITE)
            plate.image.paste(
                _wall(name, (SIDE, SIDE)).point(lambda grey: 60 + 0.75 * grey), mask=shape.image
            )
        for side in (-1j, 1j):
            plate.line(self.turn * (0.55 * side - 1), self.turn * (0.55 * side + 1), 0.6, (150, 152, 158))
        plate.ruler(*self.known(), RED)


class Fruit(Blob):
    """A long, shaded shape with a highlight, on a real photo."""

    def style(self):
        super().style()
        self.shape = self.shape.real + 0.65j * self.shape.imag
        self.colour = self.pick([RED, (230, 160, 40), (60, 140, 50)])

    def draw(self, plate, share):
        plate.image.paste(_wall("grass", (SIDE, SIDE)))
        for size in np.linspace(1, 0.3, 12):
            plate.polygon(
                size * share * self.shape, tuple(round(one * (1.15 - 0.35 * size)) for one in self.colour)
            )
        plate.disc(share * (-0.15 - 0.1j), 0.05 * share, WHITE)


class CarDial(RoundDial):
    """A lit, blunt needle over thick bars, on a face that darkens outwards."""

    def draw(self, plate, share):
        plate.box(-1 - 1j, 1 + 1j, BLACK)
        for radius in np.linspace(0.95, 0.1, 15):
            plate.disc(0j, radius, (20, round(90 - 70 * radius), round(150 - 110 * radius)))
        for tick in range(11):
            ray = self.towards(tick / 10)
            plate.line(0.86 * ray, 1.05 * ray, 0.05, RED if tick > 8 else WHITE)
            plate.text(0.68 * ray, str(tick), 0.18, WHITE)
        for width, colour in ((0.07, (150, 50, 30)), (0.035, (255, 110, 60))):
            plate.line(-0.25 * self.towards(share), self.length * self.towards(share), width, colour)
        plate.disc(0j, 0.17, BLACK)


class CompassDial(RoundDial):
    """A lozenge, with a shorter half of another colour, in a square case with screws."""

    def draw_case(self, plate):
        plate.box(-1 - 1j, 1 + 1j, self.rim)
        plate.disc(0j, 0.9, self.face)
        plate.box(-0.3 + 0.3j, 0.3 + 0.48j, (40, 90, 170))
        for corner in 1.2 * np.exp(1j * np.pi * np.array([0.25, 0.75, 1.25, 1.75])):
            plate.disc(corner, 0.06, (90, 90, 90))

    def draw_needle(self, plate, share, pivot, colour):
        ray = self.length * self.towards(share)
        plate.polygon(pivot + ray * np.array([0.08j, 1, -0.08j]), colour)
        plate.polygon(pivot + ray * np.array([0.08j, -0.7, -0.08j]), (130, 130, 135))


class BubblingGlass(SightGlass):
    """A liquid that darkens with depth, with bubbles and a curved surface."""

    def draw_contents(self, plate, surface):
        liquid = self.liquid or (120, 170, 120)
        for top in np.arange(surface.imag, 0.85, 0.05):
            shade = tuple(round(one * (1 - 0.15 * (top - surface.imag))) for one in liquid)
            plate.box(1j * top - self.half, self.half + 0.85j, shade)
        plate.polygon(
            surface + self.half * np.array([-1 - 0.2j, -0.5, 0.5, 1 - 0.2j, 1 + 0.1j, -1 + 0.1j]), liquid
        )
        for x, y in self.random.uniform([-0.7, surface.imag + 0.04], [0.7, 0.84], (8, 2)):
            plate.disc(complex(x * self.half, y), 0.012, self.air)


class Crack(Jaws):
    """Two slightly ragged sides of a crack in a wall."""

    def draw(self, plate, share):
        plate.box(-0.95 - 0.95j, 0.95 + 0.95j, (40, 35, 30))
        line = 1j * np.linspace(-0.95, 0.95, 40) + 0.008 * np.sin(np.arange(40) ** 2)
        for edge, end in zip(self.edges(share), (-1, 1), strict=True):
            plate.polygon(self.turn * np.append(edge + line, [end + 0.95j, end - 0.95j]), (185, 175, 160))
        plate.ruler(*self.known(), RED)


class Puddle(Blob):
    """A dark patch on tiles, whose joints show through."""

    def draw(self, plate, share):
        plate.box(-1 - 1j, 1 + 1j, (200, 190, 170))
        plate.polygon(share * self.shape, (105, 105, 110))
        for at in np.arange(-0.9, 1, 0.37):
            for turn in (1, 1j):
                plate.line(turn * (at - 1j), turn * (at + 1j), 0.012, (140, 135, 125))


TUNED_ON = (
    RoundDial,
    PanelMeter,
    SkeletonDial,
    ArrowDial,
    CornerMeter,
    SightGlass,
    FloatGlass,
    Thermometer,
    Jaws,
    RoughSlot,
    Blob,
    Fruit,
)
HELD_BACK = CarDial, CompassDial, BubblingGlass, Crack, Puddle
"""Nothing was changed after these were first read."""
