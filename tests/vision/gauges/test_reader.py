"""Drawn gauges are read closely, or not at all."""

from functools import cache

import numpy as np
import pytest
from msgspec import structs
from PIL import Image, ImageDraw

from tests.support.gauges import ArrowDial, Blob, FloatGlass, Jaws, PanelMeter, RoundDial, SightGlass
from vedette.core.errors import InputError
from vedette.vision.gauges.marking import Marking, Scale
from vedette.vision.gauges.reader import GaugeReader
from vedette.vision.pictures import read_picture, resize

KINDS = RoundDial, SightGlass, Jaws, Blob
MARKED_AT = 0.55


@cache
def marked(style, seed=0):
    gauge = style(seed)
    return read_picture(gauge.photo(MARKED_AT)), gauge.marking(MARKED_AT, slip=0.5)


@cache
def reader(style, seed=0):
    return GaugeReader(*marked(style, seed))


def read(gauge, share, seed=0, **how):
    return reader(type(gauge), seed).read(read_picture(gauge.photo(share, **how)))


def close_to(gauge, share):
    return pytest.approx(gauge.value(share), abs=0.02 * gauge.high)


@pytest.mark.parametrize("style", KINDS)
def test_each_kind_is_read_within_two_percent_in_other_light_with_noise_and_a_nudge(style):
    gauge = style(0)
    assert read(gauge, 0.9, noise=8, light=0.7, shift=4 - 3j).value == close_to(gauge, 0.9)


@pytest.mark.slow
@pytest.mark.parametrize("style", [*KINDS, PanelMeter, FloatGlass])
def test_in_glare_and_shade_most_photos_are_read_and_none_wrongly(style):
    right = 0
    for seed in (1, 3):
        gauge = style(seed)
        for share in np.linspace(*gauge.shares, 4):
            value = reader(style, seed).read(read_picture(gauge.weathered(share))).value
            assert value is None or value == close_to(gauge, share)
            right += value is not None
    assert right >= 6


@pytest.mark.slow
@pytest.mark.parametrize("style", KINDS)
def test_a_spoiled_view_gives_a_reason_and_no_value(style):
    gauge = style(0)
    spoiled = [
        ({"light": 0.05}, "dark"),
        ({"blur": 12}, ""),
        ({"cover": (0j, 5)}, "blocked"),
        ({"cover": (gauge.marks(0.8)[-1], 0.6)}, ""),
        ({"shift": 170 + 90j}, ""),
        ({"roll": 40}, ""),
    ]
    for how, cause in spoiled:
        value, reason, _ = read(gauge, 0.8, **how)
        assert value is None and reason and cause in reason, how


@pytest.mark.slow
def test_a_long_tail_is_never_taken_for_the_tip_even_when_the_tip_is_hidden():
    dial = ArrowDial(0)
    for share in np.linspace(0, 1, 6):
        assert read(dial, share).value == close_to(dial, share)
        assert read(dial, share, cover=(dial.marks(share)[1], 0.45)).value is None


@pytest.mark.slow
def test_a_cable_across_a_dial_is_not_read_as_its_needle():
    dial = RoundDial(0)
    image = Image.fromarray(read_picture(dial.photo(0.2)))
    ends = np.array([dial.spot(way * 1.3 * dial.towards(0.4)) for way in (-1, 1)]) * dial.size
    ImageDraw.Draw(image).line(ends.ravel().tolist(), dial.colour, 5)
    assert reader(RoundDial).read(np.asarray(image))[:2] == (
        None,
        "more than one thing looks like the needle",
    )


@pytest.mark.slow
def test_beyond_its_known_values_a_gauge_reads_on_and_a_shut_gap_is_zero():
    dial, glass = RoundDial(0), SightGlass(0)
    for gauge, share in [(dial, -0.04), (dial, 1.05), (glass, 1.03), (glass, -0.03)]:
        assert read(gauge, share).value == close_to(gauge, share)
    assert read(Jaws(0), 0).value == 0


@pytest.mark.slow
def test_a_needle_far_past_the_known_values_does_not_come_round_as_a_low_value():
    dial, (picture, marking) = RoundDial(0), marked(RoundDial)
    scale = [(*dial.spot(0.8 * dial.towards(share)), dial.value(share)) for share in (0.45, 0.65)]
    short = GaugeReader(picture, structs.replace(marking, scale=scale))
    assert short.read(read_picture(dial.photo(0.7))).value == close_to(dial, 0.7)
    assert "off the marked scale" in short.read(read_picture(dial.photo(1))).reason


@pytest.mark.slow
@pytest.mark.parametrize("share", [0, 0.5])
def test_known_values_that_enclose_the_gap_of_a_dial_are_refused(share):
    dial = RoundDial(0)
    picture, marking = read_picture(dial.photo(share)), dial.marking(share, slip=0.5)
    assert GaugeReader(picture, marking).read(picture).value == close_to(dial, share)
    with pytest.raises(InputError, match="clockwise"):
        GaugeReader(picture, structs.replace(marking, scale=marking.scale[::-1]))


def faint_glass(surface_row):
    """Water that is barely darker than air, on a dark board and under a fitting."""
    picture = np.full((400, 300, 3), 50, np.uint8)
    picture[40:360, 135:165], picture[:50, 125:175] = 220, 60
    picture[surface_row:360, 135:165] = 196
    return picture


@pytest.mark.slow
def test_neither_a_fitting_nor_a_stain_beside_the_glass_passes_for_a_faint_surface():
    glass = GaugeReader(faint_glass(200), Marking("level", ((0.5, 0.5),), ((0.5, 0.8, 0), (0.5, 0.2, 100))))
    stained, behind = faint_glass(260), faint_glass(260)
    stained[60:140, 100:133] = stained[60:140, 167:200] = 45
    behind[:24, 135:165] = 84
    assert [glass.read(one).value for one in (stained, behind)] == pytest.approx([25, 25], abs=1)


@pytest.mark.slow
def test_a_photo_of_another_size_is_read_and_one_of_other_proportions_is_not():
    picture = marked(RoundDial)[0]
    assert reader(RoundDial).read(resize(picture, 1440, 1920)).value == close_to(RoundDial(0), MARKED_AT)
    assert "proportions" in reader(RoundDial).read(picture[:360]).reason
    assert reader(RoundDial).read(picture[:3, :4]).value is None


@pytest.mark.parametrize("style", KINDS)
def test_marks_on_nothing_are_refused(style):
    picture, marking = marked(style)
    with pytest.raises(InputError, match="can be seen"):
        GaugeReader(np.full_like(picture, 150), marking)
    with pytest.raises(InputError, match="too dark"):
        GaugeReader(picture // 20, marking)


@pytest.mark.slow
@pytest.mark.parametrize("style", KINDS)
def test_marks_anywhere_are_read_or_refused_with_a_cause(style):
    random, (picture, marking) = np.random.default_rng(0), marked(style)
    for _ in range(5):
        spots = random.uniform(-0.1, 1.1, (4, 2)).clip(0, 1).tolist()
        try:
            given = structs.replace(
                marking, marks=spots[: len(marking.marks)], scale=[(*spots[2], 0), (*spots[3], 1)]
            )
            assert np.isfinite(GaugeReader(picture, given).read(picture).value)
        except InputError as error:
            assert str(error).endswith(".")


def test_an_uneven_scale_is_read_between_its_neighbouring_values():
    scale = Scale([0, 10, 20], [100, 50, 40])
    assert [scale.value_at(position) for position in (-2, 5, 15, 30)] == [110, 75, 45, 30]
    with pytest.raises(InputError, match="order"):
        Scale([0, 20, 10], [1, 2, 3])


@pytest.mark.parametrize(("high", "rounded"), [(1, 0.123), (10, 0.12), (250, 0.1), (0.01, 0.12346)])
def test_a_value_has_the_digits_that_its_scale_warrants(high, rounded):
    assert Marking("level", ((0.5, 0.5),), ((0, 0, 0), (1, 1, high))).rounded(0.123456) == rounded
