"""The example `pixel-lstm`: that its bits are honest, and the installed package on real digits."""

import json
import re
import sys
from itertools import product

import numpy as np
import pytest
from PIL import Image
from scipy.special import expit
from sklearn.datasets import load_digits

from tests.support.examples import EXAMPLES, Installed
from tests.support.servers import eventually
from vedette.core.errors import InputError
from vedette.learn.trainers import Task

sys.path.append(str(EXAMPLES / "pixel-lstm"))
from vedette_pixel_lstm.counts import MOST_NEIGHBOURS, count_pixels
from vedette_pixel_lstm.masks import split_in_order
from vedette_pixel_lstm.model import Mixture
from vedette_pixel_lstm.trainer import MASKS
from vedette_pixel_lstm.training import CONTEXT, LSTM, Options, fit

SHAPE = 3, 4
EVERY_MASK = np.array(list(product([False, True], repeat=12))).reshape(-1, *SHAPE)
NOISE = np.random.default_rng(0).random((60, *SHAPE)) < 0.4


@pytest.fixture(scope="module", params=["counts", pytest.param("lstm", marks=pytest.mark.slow)])
def style(request):
    if request.param == "counts":
        return count_pixels(NOISE, MOST_NEIGHBOURS, prior=1)
    return fit(LSTM, split_in_order([NOISE]), Options(units=4, epochs=5)).mixture.styles[0]


def test_a_pixels_odds_follow_from_the_earlier_pixels_and_from_no_others(style):
    # An axis for each pixel's two values, and a last for the pixel whose odds are given.
    logits = style.logits(EVERY_MASK).reshape(*[2] * 12, 12)
    effect = np.array(
        [np.abs(np.diff(logits, axis=pixel)).reshape(-1, 12).max(axis=0) for pixel in range(12)]
    )
    assert np.tril(effect).max() < 1e-6
    assert effect[0, 1] > 1e-4  # From the left.
    assert effect[1, 5] > 1e-4  # From above.


def test_the_chances_of_all_masks_add_up_to_one(style):
    mixture = Mixture([style, count_pixels(~NOISE, 0, prior=1)], [0.7, 0.3])
    assert np.exp2(-mixture.bits(EVERY_MASK).sum(axis=(1, 2))).sum() == pytest.approx(1, abs=1e-5)


def test_masks_are_drawn_by_the_odds_that_score_them(style):
    chances = np.random.default_rng(1).random((256, *SHAPE))
    drawn = style.draw(chances)
    assert np.array_equal(drawn, chances < expit(style.logits(drawn)))


def test_a_blank_is_not_called_normal_for_being_unsurprising():
    split = split_in_order([load_digits().images >= 8])
    model = fit(CONTEXT, split, Options())
    blank = model.judge(np.zeros((8, 8), bool))
    assert blank.bits.mean() < model.mixture.surprise(split.test).mean()
    assert (blank.label, blank.reason) == ("unknown", "too empty")


def write_masks(folder, masks):
    for number, mask in enumerate(masks):
        Image.fromarray(mask).save(folder / f"{number}.png")


def test_the_last_masks_are_only_tested_on(tmp_path):
    write_masks(tmp_path, [NOISE[0]] * 16 + [~NOISE[0]] * 4)
    trained = MASKS.train(Task([tmp_path], "pixel-frequency"))
    assert (trained.facts["tested"], trained.facts["not_normal"]) == (4, 4)
    assert [one.label for one in MASKS.predict(trained.model, Task([tmp_path]))] == ["normal"] * 16 + [
        "changed"
    ] * 4


@pytest.mark.parametrize(
    ("masks", "options", "error"),
    [
        ([], {}, "no pictures"),
        (NOISE[:5], {}, "too few masks"),
        ([*NOISE[:20], NOISE[0].T], {}, r"20\.png gives 3 x 4 pixels"),
        ([NOISE[0]] * 20, {"styles": "2"}, "2 styles need as many different masks"),
        (NOISE[:20], {"units": "many"}, "units"),
    ],
)
def test_what_cannot_be_learned_from_is_refused_with_the_cause(tmp_path, masks, options, error):
    write_masks(tmp_path, masks)
    with pytest.raises(InputError, match=error):
        MASKS.train(Task([tmp_path], LSTM, options=options))


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    installed = Installed("pixel-lstm", tmp_path_factory.mktemp("pixels"))
    installed.output("vedette-pixels", "digits", "digits")
    (new := installed.folder / "new").mkdir()
    digit = np.asarray(Image.open(installed.folder / "digits/1793.png"))
    write_masks(new, [digit, ~digit, np.zeros_like(digit)])
    return installed


@pytest.fixture(scope="module")
def trained(installed):
    small = ["--set", "units=16", "--set", "epochs=10"]
    return json.loads(
        installed.output(
            "vedette", "train", "digits", "--method", LSTM, *small, "--out", "digits.model", "--json"
        )
    )


@pytest.mark.slow
def test_it_learns_digits_and_passes_neither_a_negative_nor_a_blank(installed, trained):
    bits = trained["bits_per_pixel"]
    assert max(bits["pixel-lstm"], bits["pixel-context"]) < bits["pixel-frequency"] - 0.05
    said = json.loads(installed.output("vedette", "predict", "digits.model", "new", "--json"))
    assert [one["label"] for one in said[:2]] == ["normal", "changed"]
    assert said[2]["label"] != "normal"


@pytest.mark.slow
@pytest.mark.usefixtures("trained")
def test_it_draws_masks_and_says_how_many_are_copies(installed):
    said = installed.output("vedette-pixels", "draw", "digits.model", "a.png")
    assert re.match("Copies of a training mask: [0-2] of 24", said)
    drawn, known = (np.asarray(Image.open(installed.folder / "a.png")) == 255).reshape(2, -1).mean(axis=1)
    assert drawn == pytest.approx(known, rel=0.3)


@pytest.mark.slow
@pytest.mark.usefixtures("trained")
def test_a_server_with_the_readmes_settings_alerts_on_an_odd_mask(installed):
    settings = (EXAMPLES / "pixel-lstm/README.md").read_text("utf-8").split("```toml")[1].split("```")[0]
    with installed.server(settings) as server:

        def send(device, name):
            return server.http.post(
                f"/api/blocks/mask/{device}", content=(installed.folder / name).read_bytes()
            )

        assert "No model of masks is set" in send("other", "new/0.png").text
        assert [send("stamp", f"new/{number}.png").json()["states"]["mask"] for number in (0, 1)] == [
            "normal",
            "changed",
        ]
        usual, odd = server.readings("stamp", "surprise")["values"]
        assert usual < 1 < odd
        assert eventually(lambda: server.get("/api/alerts"))[0]["metric"] == "mask"
        assert np.shape(server.get("/api/blocks/mask/stamp/picture")["figure"]["data"][0]["z"]) == (8, 8)
    assert "Traceback" not in server.log
