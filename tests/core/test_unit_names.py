import pytest

from vedette.core.series import Series
from vedette.core.series_index import SeriesIndex
from vedette.core.unit_names import unit_in

NAMES = {
    "°F": "tempf; tempinf; temp1f; temp_f; Temperature_Fahrenheit; temperature_F; Temp (F); T ℉; dewptf",
    "°C": "℃; Temp, °C; tempc; temperature_C; climate.temp_c; T1 (°C); °C.value; Temp °C (probe 2)",
    "ppm": "CO2 ppm; co2_ppm; CO2 [ppm]",
    "%": "humidity_pct; Humidity (%); Humidity %RH; battery_percent",
    "W": "power_w; Power (W); load_watts",
    "kW": "power_kW; power_kw; Load (kW)",
    "kWh": "energy_kWh; total_kwh",
    "mV": "battery_mV; vbat_mv",
    "hPa": "pressure_hPa; Pressure in hPa",
    "inHg": "baromrelin",
    "mph": "windspeedmph",
    "m/s": "wind_avg_m_s; Wind m/s",
    "mm": "rain_mm",
    "µg/m³": "PM2.5 (ug/m3)",
    "": "temp; temperature; temp_in; temp_k; current_a; Power (A); voltage_c; fridge_bar; Temp (min); "
    "Temp (PM); price_kwh; cost_per_kwh; Price (EUR/kWh); temp_f_raw; Rise °C/h; power_MW; energy_MWh; "
    "attempt_c; Fridge (bar); Room (B); plan_f; pressure_MPa; rain_in; Temp (°C or °F); CO2 g/kWh; "
    "temp_probe_c; voltage_phase_v",
}


@pytest.mark.parametrize("unit", NAMES)
def test_a_name_gives_its_unit_or_none(unit):
    found = {name: unit_in(name) for name in NAMES[unit].split("; ")}
    assert {name: other for name, other in found.items() if other != unit} == {}


def test_the_third_of_lettered_probes_is_not_in_celsius():
    index = SeriesIndex()
    for device, metric in ("a", "temp_a"), ("a", "temp_b"), ("a", "temp_c"), ("b", "temp_c"):
        index.inlet(Series(device, metric))
    assert [series.unit for series in index] == ["", "", "", "°C"]


def test_a_file_column_is_converted_from_the_unit_of_its_name():
    index = SeriesIndex()
    old, new = index.inlet(Series("a", "temperature", unit="°C")), index.inlet(Series("b", "tempf"))
    index.merge(new, old)
    id_, convert = index.destination(Series("b", "tempf"))
    assert (id_, convert.level(41)) == (old, 5)
