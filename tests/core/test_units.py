import pytest

from vedette.core.units import conversion


@pytest.mark.parametrize(
    ("source", "target", "value", "level", "difference"),
    [
        ("°C", "°F", 5, 41, 9),
        ("F", "º C", -40, -40, -22.2222222222),
        ("degC", "K", 0, 273.15, 0),
        ("µg/m³", "mg/m^3", 45, 0.045, 0.045),
        ("mg/l", "ppm", 5, 5, 5),
        ("bar", "hPa", 1, 1000, 1000),
        ("", "°C", 7, 7, 7),
        ("rpm", "RPM", 7, 7, 7),
        ("MW", "kW", 1, 1000, 1000),
        ("mW", "W", 1, 0.001, 0.001),
        ("mS/cm", "uS/cm", 1, 1000, 1000),
        ("°C/h", "°F/h", 5, 9, 9),
        ("GiB", "MiB", 1, 1024, 1024),
        ("gpm", "L/min", 1, 3.785411784, 3.785411784),
    ],
)
def test_levels_and_differences_convert(source, target, value, level, difference):
    convert = conversion(source, target)
    assert (convert.level(value), convert.difference(value)) == (level, difference)


@pytest.mark.parametrize(
    ("source", "target"), [("°C", "%"), ("mg/L", "%"), ("mV", "mA"), ("ppb", "mg/L"), ("mS", "ms")]
)
def test_different_quantities_do_not(source, target):
    assert conversion(source, target) is None
