"""`vedette-pixels`: digits to try it on, and the generator."""

import sys
from pathlib import Path
from typing import Annotated

import numpy as np
import typer
from PIL import Image

from vedette.core.errors import InputError, VedetteError
from vedette.learn.model_file import decode_model, read_model_file
from vedette_pixel_lstm.masks import nearest
from vedette_pixel_lstm.model import MaskModel

_GREY, _ZOOM = 128, 4

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)


@app.command()
def digits(folder: Path) -> None:
    """Write scikit-learn's 1,797 handwritten digits of 8 x 8 pixels into a new folder."""
    from sklearn.datasets import load_digits

    folder.mkdir(parents=True)
    for number, digit in enumerate(load_digits().images):
        Image.fromarray(digit >= 8).save(folder / f"{number}.png")


@app.command()
def draw(
    model: Path,
    out: Path,
    count: Annotated[int, typer.Option(min=1, max=1000)] = 24,
    seed: Annotated[int, typer.Option(min=0)] = 0,
) -> None:
    """Draw new masks into a PNG file. Under each stands the training mask that is most like it."""
    if out.suffix.lower() != ".png":
        raise InputError(f"The drawing's name must end in .png, which {out} doesn't.")
    learned = decode_model(read_model_file(model, "Drawing"), MaskModel, str(model))
    drawn = learned.mixture.draw((count, *learned.shape), np.random.default_rng(seed))
    closest, apart = nearest(drawn, learned.known)
    pairs = 255 * np.array([drawn, closest], np.uint8)
    tiles = np.pad(pairs, ((0, 0), (0, 0), (1, 1), (1, 1)), constant_values=_GREY)
    sheet = np.vstack([np.hstack(row) for row in tiles])
    Image.fromarray(sheet.repeat(_ZOOM, axis=0).repeat(_ZOOM, axis=1)).save(out)
    print(
        f"Copies of a training mask: {(apart == 0).sum()} of {count}. "
        f"Pixels that differ from the nearest, at the median: {np.median(apart):g}."
    )


def run() -> None:
    try:
        app()
    except (VedetteError, OSError) as error:
        sys.exit(f"Error: {error}")
