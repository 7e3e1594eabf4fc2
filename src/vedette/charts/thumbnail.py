"""A small picture of a series around an alert, for a message."""

import io
from collections.abc import Mapping
from zoneinfo import ZoneInfo

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image, ImageDraw, ImageFont

from vedette.core import words
from vedette.core.arrays import Floats
from vedette.core.batch import Batch
from vedette.core.times import to_datetime
from vedette.core.units import SAME, Conversion, converted

WIDTH, HEIGHT = 720, 300
_LEFT, _RIGHT, _TOP, _BOTTOM = 84, WIDTH - 20, 20, HEIGHT - 36
_COLOURS = {
    "paper": (255, 255, 255),
    "line": (31, 111, 139),
    "text": (70, 80, 94),
    "limit": (179, 38, 30),
    "grid": (224, 228, 233),
}
_PAPER, _LINE, _TEXT, _LIMIT, _GRID = range(len(_COLOURS))


def thumbnail(
    readings: Batch, evidence: Mapping[str, float], alert_ns: int, zone: ZoneInfo, convert: Conversion = SAME
) -> bytes:
    """Draw a PNG of the readings, with the usual range or limits dashed and the alert's time marked."""
    readings = Batch(readings.series, readings.times_ns, converted(readings.values, *convert))
    limits = [convert.level(evidence[side]) for side in ("low", "high") if side in evidence]
    low, high = min(readings.values.min(), *limits, np.inf), max(readings.values.max(), *limits, -np.inf)
    margin = (high - low) * 0.06 or abs(high) * 0.01 or 1
    first_ns, last_ns = int(readings.times_ns[0]), max(int(readings.times_ns[-1]), alert_ns)

    def across(times_ns: ArrayLike) -> Floats:
        return np.interp(np.subtract(times_ns, first_ns), [0, max(1, last_ns - first_ns)], [_LEFT, _RIGHT])

    def down(values: ArrayLike) -> Floats:
        return np.asarray(np.interp(np.asarray(values), [low - margin, high + margin], [_BOTTOM, _TOP]))

    # A palette keeps the file to a few kilobytes, and its writing to a millisecond or two.
    image = Image.new("P", (WIDTH, HEIGHT), _PAPER)
    image.putpalette([part for colour in _COLOURS.values() for part in colour])
    draw, font = ImageDraw.Draw(image), ImageFont.load_default(16)
    for value in np.linspace(low, high, 3 if high > low else 1):
        y = float(down(value))
        draw.line([(_LEFT, y), (_RIGHT, y)], _GRID)
        draw.text((_LEFT - 8, y), words.number(value, (high - low) / 4), _TEXT, font, "rm")
    for y in down(limits):
        for x in range(_LEFT, _RIGHT, 14):
            draw.line([(x, y), (x + 7, y)], _LIMIT, 2)
    for time_ns, x, anchor in [(first_ns, _LEFT, "la"), (last_ns, _RIGHT, "ra")]:
        draw.text((x, _BOTTOM + 8), f"{to_datetime(time_ns, zone):%a %H:%M}", _TEXT, font, anchor)
    draw.line(list(zip(across(readings.times_ns), down(readings.values), strict=True)), _LINE, 2)
    marked = min(int(np.searchsorted(readings.times_ns, alert_ns)), len(readings) - 1)
    draw.circle((float(across(readings.times_ns[marked])), float(down(readings.values[marked]))), 6, _LIMIT)
    png = io.BytesIO()
    image.save(png, "PNG", compress_level=1)
    return png.getvalue()
