"""Drawn stand-ins for the scans of two papers. They are no anatomy, and show nothing about patients."""

import numpy as np
from scipy import ndimage


def leg(seed, noise=0.03):
    """A bone image, an image of soft tissue, and the gap between the two shafts."""
    random = np.random.default_rng(seed)
    y, x = np.indices((300, 128))
    knee, ankle = random.integers(60, 75), random.integers(245, 260)
    x = x - 64 - random.uniform(-0.04, 0.04) * (y - 150)
    bow = np.sin(np.pi * np.clip((y - knee) / (ankle - knee), 0, 1))
    half = 1 + random.uniform(6, 11) * bow
    shafts = (y >= knee) & (y < ankle)
    gap = shafts & (abs(x) < half)
    bone = shafts & ~gap & (x > -half - random.uniform(14, 20)) & (x < half + random.uniform(7, 10))
    joints = ((y < knee) & (abs(x) < 42)) | ((y >= ankle) & (abs(x) < 28))
    grain, lumps = (ndimage.gaussian_filter(random.normal(size=x.shape), blur) for blur in (1, 8))
    tissue = (0.2 + 0.03 * lumps / lumps.std()) * np.sqrt(np.clip(1 - (x / 58) ** 2, 0, 1))
    grey = ndimage.gaussian_filter(tissue + random.uniform(0.12, 0.3) * bone, 1)
    grey += joints * (0.35 + 0.2 * grain / grain.std())
    return *((one + random.normal(0, noise, x.shape)).clip(0, 1) for one in (grey, tissue)), gap


def head(seed, deep_grooves):
    """A slice with large cavities. Both kinds have them, and the depths of their grooves overlap."""
    random = np.random.default_rng([seed, deep_grooves])
    y, x = np.indices((256, 160))
    point = (x - 80 - random.normal(0, 2)) / random.uniform(58, 66) + 1j * (y - 128) / random.uniform(85, 100)
    radius, size = abs(point), random.normal(0.9 if deep_grooves else 1.05, 0.12)
    grey = np.where(radius < 1, 0.7, 0.05) + 0.8 * (abs(radius - 1.13) < 0.025)
    for horn in (-1 - 1j, 1 - 1j, -1 + 1j, 1 + 1j):
        along = point / (horn / abs(horn)) / (size * random.normal(1, 0.05))
        grey[np.hypot((along.real - 0.25) / 0.25, along.imag / 0.1) < 1] = 0.12
    depth = random.normal(0.19 if deep_grooves else 0.09, 0.035)
    for angle in random.uniform(0, 2 * np.pi, 26):
        along = point * np.exp(-1j * angle)
        grey[
            (along.real > 1 - depth * random.uniform(0.6, 1.4)) & (abs(along.imag) < 0.022) & (radius < 1)
        ] = 0.12
    return ndimage.gaussian_filter(grey, 0.7) + random.normal(0, 0.04, grey.shape)
