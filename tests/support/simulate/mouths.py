"""Drawn mouths that say the digits. They show how a fusion behaves, and nothing about reading real lips."""

import numpy as np
from skimage.feature import canny

FRAMES, HEIGHT, WIDTH = 5, 30, 60

_SHAPES = {
    "-": (1.0, 0.05),  # At rest.
    "s": (1.05, 0.25),  # The tongue does the work: s, t, n, k and th look alike.
    "f": (1.0, 0.12),
    "w": (0.65, 0.3),
    "o": (0.75, 0.6),
    "i": (1.15, 0.4),
    "e": (1.05, 0.6),
    "a": (1.0, 0.9),
}
"""The lips' width and opening."""
_DIGITS = ("siwo", "was", "swww", "fwi", "fow", "faif", "siss", "sefes", "eiis", "sais")
_SAID = {str(digit): shapes for digit, shapes in enumerate(_DIGITS)}


def mouth(word, speaker, random):
    """A row of edge pixels for each frame. `speaker` is a number, and any other word a mouth at rest."""
    shapes = np.array([_SHAPES[shape] for shape in f"-{_SAID.get(word, '-')}-"])
    moments = np.linspace(0.15, 0.85, FRAMES) + random.normal(0, 0.06) + random.normal(0, 0.03, FRAMES)
    own = np.random.default_rng(speaker).uniform(0.85, 1.15, 2) * random.normal(1, 0.05, 2)
    down, across = np.ogrid[:HEIGHT, :WIDTH]
    down, across = down - HEIGHT / 2 + random.normal(0, 1), across - WIDTH / 2 + random.normal(0, 1.5)
    frames = []
    for moment in moments:
        width, opening = own * [np.interp(moment, np.linspace(0, 1, len(shapes)), each) for each in shapes.T]
        lips = np.hypot(across / (20 * width), down / (4 + 8 * opening)) < 1
        inside = np.hypot(across / (16 * width), down / (8 * opening)) < 1
        frames.append(0.7 - 0.25 * lips - 0.3 * inside + random.normal(0, 0.03, lips.shape))
    return canny(np.vstack(frames), 1.5, mode="nearest").reshape(FRAMES, -1).astype(np.float32)
